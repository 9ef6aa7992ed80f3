"""`assay profile --from`: totals, ranking, causes, outputs and bad files."""

# ruff: noqa: F811

import csv
import gzip
import io
import json

import pytest

from conftest import ROOT
from pages import MARKUP, browser, show  # noqa: F401
from traces import CPU_ROOFS, Trace, profile_of, tensor

LARGE = tensor(1 << 28)
EXPORT = ROOT.parent / "shared/faults/profiles/four-kernels-full.csv"


def step():
    trace = Trace().call("aten::mm", tensor(8192, 8192), tensor(8192, 8192), time=1400)
    trace.call("aten::gelu", LARGE, time=1000)
    trace.call("aten::relu", tensor(8), time=30, gap=100)
    return trace.kernel("void mine::scan<float, 4>(float*)", 2000)


def test_rows_are_ranked_by_the_time_that_they_lose_and_not_by_their_ratio(assay):
    profile = step().profile(assay)
    names = [row["name"].split()[0] for row in profile["rows"]]
    assert names[:3] == ["aten::gelu", "aten::mm", "aten::relu"] and "scan" in names[3]
    assert (profile["gpu_time"], profile["idle_time"]) == pytest.approx((4430e-6, 100e-6))


def test_work_that_overlaps_is_busy_once(assay):
    trace = Trace().kernel("a", 100).kernel("b", 20, gap=-90, stream=8).kernel("c", 50, gap=80)
    profile = trace.profile(assay)
    assert (profile["gpu_time"], profile["idle_time"]) == pytest.approx((150e-6, 10e-6))


@pytest.mark.parametrize(
    ("launch", "cause"),
    [
        ({"blocks": 16}, "16 blocks for 132 SMs"),
        ({"blocks": 1100}, "last of its 2 waves"),
        ({}, ""),
    ],
)
def test_without_counters_a_cause_is_only_what_the_launch_shows(assay, launch, cause):
    [row] = Trace().call("aten::gelu", LARGE, **launch).profile(assay)["rows"]
    assert cause in row["cause"] if cause else row["cause"] is None


def test_a_cpu_profile_says_the_time_outside_operators(assay):
    trace = Trace().on_cpu("aten::zero_", LARGE, time=99, within="aten::zeros")
    profile = trace.on_cpu("aten::gelu", LARGE, time=100, gap=600).profile(assay)
    assert (profile["cpu_time"], profile["outside_time"]) == pytest.approx((200e-6, 600e-6))
    assert profile["idle_time"] == 0
    text = assay("profile", "--from", "trace.json").stdout
    assert "600 us (75%) outside them" in text and "GPU" not in text


def test_on_a_cpu_tiny_calls_fills_and_dense_gradients_have_their_own_causes(assay):
    trace = Trace().on_cpu(
        "aten::zero_", tensor(1024, 8192, dtype="long int"), time=3e4, within="aten::one_hot"
    )
    operands = tensor(1024, 256), tensor(1024, dtype="long int"), 8192
    trace.on_cpu("aten::embedding_dense_backward", *operands, time=1e4)
    for _ in range(200):
        trace.on_cpu("aten::neg", tensor(256), time=3).on_cpu(
            "aten::gelu", tensor(1 << 16), time=90
        )
    rows = {row["name"].split()[0]: row for row in trace.profile(assay, *CPU_ROOFS)["rows"]}
    assert rows["aten::zero_"]["name"].endswith("in aten::one_hot")
    assert "fills 64" in rows["aten::zero_"]["cause"]
    assert "whole table" in rows["aten::embedding_dense_backward"]["cause"]
    assert rows["aten::neg"]["cause"] == "Its 200 calls take only 3 us each."
    assert rows["aten::gelu"]["cause"] is None


@pytest.mark.skipif(not EXPORT.exists(), reason="it needs the shared exports")
def test_counters_give_the_same_causes_here_and_in_roofline(assay):
    rows = profile_of(assay, EXPORT)["rows"]
    causes = {row["name"]: row["cause"] for row in rows}
    assert "L1 is" in causes["naive"] and "sectors" in causes["strided"]
    assert "Bank conflicts" in causes["transpose_conflict"]
    placed = assay("roofline", "ref:h100", "--kernels", EXPORT, "--format=json").stdout
    assert {kernel["cause"] for kernel in json.loads(placed)["kernels"]} == set(causes.values())


def test_a_gzipped_trace_and_a_saved_profile_give_what_the_trace_gives(assay):
    printed = assay("profile", "--from", step().save(assay), "--out", "saved.json").stdout
    (assay.folder / "trace.json.gz").write_bytes(gzip.compress(step().text().encode()))
    for file in ("saved.json", "trace.json.gz"):
        assert assay("profile", "--from", file).stdout == printed


def test_the_text_fits_a_screen_however_many_rows_there_are(assay):
    trace = Trace()
    for size in range(1, 300):
        trace.call("aten::gelu", tensor(size, 4096), blocks=1).kernel(f"k{size}" * 40, 900)
    lines = assay("profile", "--from", trace.save(assay)).stdout.splitlines()
    assert len(lines) <= 32 and max(map(len, lines)) <= 120


def test_a_trace_without_shapes_says_how_to_record_them(assay):
    trace = step()
    for event in trace.events:
        event["args"] = {key: value for key, value in event["args"].items() if "Input" not in key}
    assert "record_shapes=True" in assay("profile", "--from", trace.save(assay)).stdout


def test_another_cards_trace_gets_no_least_time_until_roofs_are_given(assay):
    (assay.folder / "trace.json").write_text(step().text().replace("H100 80GB HBM3", "Z9"))
    assert {row["least_time"] for row in profile_of(assay, "trace.json")["rows"]} == {None}
    given = assay("profile", "--from", "trace.json", "--roofs", "ref:h200").stdout
    assert "ran on NVIDIA Z9, but the roofs" in given


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (step().text()[:700].encode(), "cut short"),
        (gzip.compress(step().text().encode())[:-40], "cut short"),
        (b'{"a": 1}', 'no "traceEvents"'),
        (b'{"traceEvents": []}', "neither kernels nor"),
        (b'{"traceEvents": [{"ph": "X", "cat": "kernel", "ts": 1, "dur": -1}]}', "no duration"),
        (b'{"traceEvents": ' + b"[" * 1000, "nested too deeply"),
        (b'{"assay_profile": 2}', "later format"),
        (b'{"assay_profile": 1, "seen": {"groups": [{"calls": -1}]}}', "damaged"),
        (b"SQLite format 3", "Nsight Systems"),
        (b"hello", "no profile"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_cut_or_foreign_file_is_refused_with_the_cause(assay, content, message):
    (assay.folder / "bad").write_bytes(content)
    assert message in assay("profile", "--from", "bad", status=2).stderr


def test_a_trace_past_the_limit_is_refused_unread(assay):
    with open(assay.folder / "huge.json", "w") as file:
        file.write('{"traceEvents": [')
        file.truncate(9 << 30)
    assert "larger than 8 GiB" in assay("profile", "--from", "huge.json", status=2).stderr


def test_an_output_replaces_no_trace(assay):
    for name in ("a.json", "b.json"):
        step().save(assay, name)
        assay("profile", "--from", "a.json", "--out", name, status=2)
        assert (assay.folder / name).read_text() == step().text()


def test_a_kernels_name_stays_text_in_a_terminal_and_a_spreadsheet(assay):
    file = Trace().kernel("=1+1", 50).kernel("a\x1b[2Jb", 40).save(assay)
    assert "\x1b" not in assay("profile", "--from", file).stdout
    table = assay("profile", "--from", file, "--format=csv").stdout
    assert next(csv.DictReader(io.StringIO(table)))["name"] == "'=1+1"


def test_the_page_has_bars_a_timeline_and_the_roofline(assay, show):
    assay("profile", "--from", step().kernel(MARKUP, 90).save(assay), "--out", "page.html")
    page = show(assay.folder / "page.html")
    names = page.texts(".loss .name")
    assert len(names) == len(page.texts(".timeline i")) == 5 and names[0].startswith("gelu")
    assert page.texts("img") == [] and page.texts("canvas")


@pytest.mark.parametrize(("layout", "told"), [("", True), ("channels_last_", False)])
def test_a_batch_norm_with_few_blocks_is_told_to_change_its_layout(assay, layout, told):
    kernel = f"batch_norm_collect_statistics_{layout}kernel"
    trace = Trace().call("aten::native_batch_norm", tensor(8, 64, 99, 99), kernel=kernel, blocks=64)
    assert ("channels_last" in trace.profile(assay)["rows"][0]["advice"]) == told


def test_work_that_is_at_its_roof_but_need_not_be_done_is_named(assay):
    trace = Trace()
    for size in range(12):
        trace.call("aten::exp", tensor((1 << 26) + size), time=500)
        trace.call("aten::log", tensor((1 << 26) + size), time=500)
    trace.call("aten::zero_", tensor(1 << 29), time=330)
    text = " ".join(assay("profile", "--from", trace.save(assay)).stdout.split())
    assert "Not shown, 2.7% of the work: Each call fills 1 GiB" in text
    assert "reductions and copies are 97% of the work" in text
