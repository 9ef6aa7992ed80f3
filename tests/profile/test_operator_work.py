"""The operations, the bytes and the least time of each kind of operator."""

import pytest

from conftest import RECORDINGS, headlines, load_result
from traces import CPU_ROOFS, Trace, tensor

N = 1 << 20
SQUARE = tensor(1024, 1024)
FLOATS = tensor(1024, 1024, dtype="float")
BYTES = tensor(1024, 1024, dtype="signed char")
QUERY, SHARED = tensor(2, 8, 128, 64), tensor(2, 2, 128, 64)
IMAGE, FILTER = tensor(4, 16, 32, 32), tensor(8, 16, 3, 3)
FLASH = "aten::_scaled_dot_product_flash_attention"
CONVOLVED = 2 * 4 * 8 * 16 * 16 * 16 * 9


def only_row(assay, *call, **options):
    [row] = Trace().call(*call, **options).profile(assay)["rows"]
    return row


@pytest.mark.parametrize(
    ("call", "flops", "size"),
    [
        (["aten::mm", tensor(8, 32), tensor(32, 16)], 2 * 8 * 16 * 32, 2 * (256 + 512 + 128)),
        (["aten::addmm", tensor(16), tensor(8, 32), tensor(32, 16), 1, 1], 8192, 2 * 912),
        (["aten::bmm", tensor(3, 8, 32), tensor(3, 32, 16)], 3 * 8192, 3 * 2 * 896),
        ([FLASH, QUERY, QUERY, QUERY, 0, False], 4 * 16 * 128 * 128 * 64, 4 * 2 * 131072),
        ([FLASH, QUERY, SHARED, SHARED, 0, True], 4 * 16 * 64 * 129 * 64, 2.5 * 2 * 131072),
        (
            [FLASH + "_backward", *[QUERY] * 5, *[0] * 6, True],
            10 * 16 * 64 * 129 * 64,
            8 * 2 * 131072,
        ),
        (
            ["aten::convolution", IMAGE, FILTER, "", [2, 2], [1, 1], [1, 1], False, [0, 0], 1],
            CONVOLVED,
            2 * (65536 + 1152 + 8192),
        ),
        (
            [
                "aten::convolution_backward",
                tensor(4, 8, 16, 16),
                IMAGE,
                FILTER,
                *[0] * 7,
                [0, 1, 1],
            ],
            CONVOLVED,
            2 * (65536 + 1152 + 8192),
        ),
        (["aten::add", FLOATS, SQUARE, 1], N, 10 * N),
        (["aten::mul_", SQUARE, tensor(1024)], N, 4 * N + 2048),
        (["aten::add", SQUARE, tensor(1024, 1024, strides=(0, 1)), 1], N, 4 * N + 2048),
        (["aten::gt", FLOATS, 0], N, 5 * N),
        (["aten::div", BYTES, BYTES], N, 6 * N),
        (["aten::mul", BYTES, tensor(dtype="double")], N, 5 * N + 8),
        (["aten::cumsum", BYTES, 0], N, 9 * N),
        (["aten::sum", tensor(3073, 1024, strides=(1, 1)), [1]], 3073 * 1024, 2 * (4096 + 3073)),
        (
            [FLASH + "_for_cpu", QUERY, QUERY, QUERY, 0, False, tensor(2, 8, 128, 128)],
            4 * 16 * 128 * 128 * 64,
            6 * 2 * 131072,
        ),
        (
            ["aten::convolution", IMAGE, tensor(8, 16, 1, 1), "", [4], [0], [1], False, [0], 1],
            2 * 4 * 8 * 64 * 16,
            2 * (4096 + 128 + 2048),
        ),
        (["aten::fill_", FLOATS, 0], 0, 4 * N),
        (["aten::copy_", SQUARE, FLOATS], 0, 6 * N),
        (["aten::sum", FLOATS, [1]], N, 4 * N + 4096),
        (["aten::native_layer_norm", FLOATS, [1024]], N, 8 * N),
        (["aten::_softmax", SQUARE, -1, True], N, 6 * N),
        (["aten::_softmax_backward_data", SQUARE, SQUARE, -1], N, 6 * N),
        (["aten::embedding", SQUARE, tensor(10, dtype="long int")], 0, 80 + 40 * 1024),
        (["triton_poi_fused_add_0", SQUARE, FLOATS, N], None, 6 * N),
    ],
)
def test_an_operators_work_follows_from_its_arguments(assay, call, flops, size):
    row = only_row(assay, *call)
    assert (row["flops"], row["bytes"]) == (flops, size)
    assert 0 < row["least_time"] == pytest.approx(row["time"] - row["lost"])


@pytest.mark.parametrize(
    "call",
    [
        ["aten::sort", FLOATS],
        ["aten::mm", tensor(1024, 1024, strides=()), SQUARE],
        ["aten::add", SQUARE, tensor(1024, 1024, strides=()), 1],
        ["mine::mm", SQUARE, SQUARE],
        ["aten::mm", tensor(8, 32), tensor(31, 16)],
        ["aten::mm", *[tensor(8, 8, dtype="c10::complex<float>")] * 2],
        [FLASH, QUERY, QUERY, QUERY],
        ["triton_tem_fused_mm_0", SQUARE, SQUARE, SQUARE],
    ],
)
def test_work_that_is_not_known_stays_unknown_and_is_counted(assay, call):
    profile = Trace().call(*call).profile(assay)
    [row] = profile["rows"]
    assert {row[key] for key in ("flops", "bytes", "least_time", "lost", "bound")} == {None}
    assert profile["unknown_time"] == row["time"] == pytest.approx(5e-3)


@pytest.fixture(scope="module")
def rate():
    found = headlines(load_result(RECORDINGS["h100"]))
    return lambda name: found[name]["value"]


def test_a_products_least_time_is_that_of_the_best_gemm(assay, rate):
    row = only_row(assay, "aten::mm", tensor(8192, 8192), tensor(8192, 8192))
    assert row["least_time"] == pytest.approx(2 * 8192**3 / rate("gemm.bf16.burst"))
    assert row["bound"] == "compute"


def test_fp32_on_the_tensor_cores_is_held_to_tf32(assay, rate):
    large = tensor(8192, 8192, dtype="float")
    row = only_row(assay, "aten::mm", large, large, kernel="sm90_xmma_gemm_f32f32_tf32f32")
    assert row["least_time"] == pytest.approx(2 * 8192**3 / rate("gemm.tf32.burst"))


def test_the_roof_of_bytes_is_a_launch_then_l2_then_dram(assay, rate):
    small, middle, large = (only_row(assay, "aten::fill_", tensor(n)) for n in (8, 16 * N, 512 * N))
    assert (small["least_time"], small["bound"]) == (rate("link.graph.queued"), "neither")
    assert middle["least_time"] == pytest.approx(32 * N / rate("memory.l2.write"))
    assert large["least_time"] == pytest.approx(1024 * N / rate("memory.dram.write"))


def test_a_call_that_beats_the_hardware_did_other_work_and_gets_no_least_time(assay):
    row = only_row(assay, "aten::mm", tensor(8192, 8192), tensor(8192, 8192), time=100)
    assert row["least_time"] is None


def test_a_copy_is_held_to_the_link(assay, rate):
    name = "Memcpy HtoD (Pageable -> Device)"
    [row] = Trace().kernel(name, 1e5, category="gpu_memcpy", bytes=1e9).profile(assay)["rows"]
    assert row["least_time"] == pytest.approx(1e9 / rate("link.h2d.bandwidth"))
    assert "not pinned" in row["cause"]


def test_a_collective_counts_what_each_link_carries(assay):
    trace = Trace().call("record_param_comms")
    details = {"Collective name": "allreduce", "Group size": 4, "dtype": "Float"}
    trace.events[0]["args"] |= details | {"In msg nelems": N, "Out msg nelems": N}
    assert trace.profile(assay)["rows"][0]["bytes"] == 4 * N * 1.5


def test_an_optimizers_updates_count_though_the_clock_is_too_coarse_to_time_them(assay):
    weights = [tensor(512, 256, dtype="float"), tensor(8, 512, dtype="float")]
    trace = Trace().on_cpu("aten::ones_like", tensor(1, dtype="float"), time=1)
    for weight in weights:
        trace.on_cpu("torch::autograd::AccumulateGrad", weight, time=5)
    trace.event("cpu_op", "Optimizer.step#AdamW.step", 500)
    for weight, time in zip(weights, (50, 0), strict=True):
        trace.on_cpu("aten::sqrt", weight, time=20, gap=1)
        trace.on_cpu("aten::addcdiv_", weight, weight, weight, time=time)
    [step] = [row for row in trace.profile(assay, *CPU_ROOFS)["rows"] if "AdamW" in row["name"]]
    assert step["bytes"] == 7 * 4 * 512 * (256 + 8)
