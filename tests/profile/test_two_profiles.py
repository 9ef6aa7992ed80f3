"""`assay compare` of profiles, and its gate."""

import json

import pytest

from nodes import driver
from traces import Trace, tensor


def steps(count, product=1500, gelu=500, more=0):
    trace = Trace()
    for _ in range(count):
        trace.call("aten::mm", tensor(8192, 8192), tensor(8192, 8192), time=product)
        trace.call("aten::gelu", tensor(1 << 28), time=gelu)
        if more:
            trace.kernel("new", more)
    return trace


def compare(assay, a, b, *words, status=0):
    return assay("compare", a.save(assay, "a.json"), b.save(assay, "b.json"), *words, status=status)


def test_windows_of_unlike_length_are_compared_for_the_same_work(assay):
    answer = json.loads(compare(assay, steps(4), steps(12, gelu=400), "--format=json").stdout)
    assert (answer["scale"], answer["verdict"]) == (3, "faster")
    assert [row["ratio"] for row in answer["rows"]] == pytest.approx([0.8, 1])


@pytest.mark.parametrize(
    ("after", "status", "said"),
    [
        (steps(9), 0, ""),
        (steps(4, product=1200, gelu=700), 1, "gelu"),
        (steps(4, more=300), 1, "All of the GPU's work"),
        (Trace().kernel("other", 10), 3, "too little work in common"),
    ],
)
def test_the_gate(assay, after, status, said):
    done = compare(assay, steps(4), after, "--fail-on-regression", "5%", status=status)
    assert said in done.stderr


def test_work_that_is_repeated_in_a_program_with_no_steps_does_not_pass(assay):
    twice = steps(10)
    for _ in range(10):
        twice.call("aten::mm", tensor(8192, 8192), tensor(8192, 8192), time=1500)
    done = compare(assay, steps(10), twice, "--fail-on-regression", "20%", status=3)
    assert "uncertain" in done.stdout and "1.75 times as long" in done.stdout


def gpu_loop(time=1000, gap=100):
    trace = Trace()
    for _ in range(12):
        trace.event("cpu_op", "ProfilerStep#1", 0)
        trace.kernel("a", time, gap=gap)
    return trace


def cpu_loop(time=10000, gap=500, fill=(500,), within=None):
    trace = Trace()
    for step in range(12):
        trace.event("cpu_op", "ProfilerStep#1", 0)
        trace.on_cpu("aten::mm", tensor(512, 512), tensor(512, 512), time=time, gap=gap)
        trace.on_cpu("aten::zero_", tensor(1 << 20), time=fill[step % len(fill)], within=within)
    return trace


@pytest.mark.parametrize(
    ("before", "after", "status", "opening"),
    [
        (gpu_loop(), gpu_loop(800, gap=5000), 1, "B is slower"),
        (cpu_loop(), cpu_loop(8000, gap=3e5), 1, "B is slower"),
        (gpu_loop(gap=3000), gpu_loop(gap=4500), 3, "B may be slower"),
        (gpu_loop(gap=30), gpu_loop(gap=120), 0, "For the same work"),
        (gpu_loop(), gpu_loop(500, gap=600), 0, "For the same work"),
    ],
)
def test_a_step_that_grows_by_waiting_is_no_gain(assay, before, after, status, opening):
    done = compare(assay, before, after, "--fail-on-regression", "5%", status=status)
    assert done.stdout.startswith(opening)
    verdict = json.loads(compare(assay, before, after, "--format=json").stdout)["verdict"]
    assert verdict in {0: ("same", "faster"), 1: ("slower",), 3: ("uncertain",)}[status]


@pytest.mark.parametrize(
    ("after", "status"),
    [
        (cpu_loop(), 0),
        (cpu_loop(fill=(800,)), 3),  # Its core is shared.
        (cpu_loop(fill=(500, 500, 20000)), 3),  # Some calls are interrupted.
        (cpu_loop(fill=(1400, 1600)), 1),
        (cpu_loop(fill=(1500,), within="aten::zeros"), 1),
        (cpu_loop(time=13000), 1),
        (cpu_loop(fill=(500, 2e5)), 1),
    ],
)
def test_on_a_cpu_only_a_large_and_steady_loss_fails(assay, after, status):
    compare(assay, cpu_loop(), after, "--fail-on-regression", "5%", status=status)


def window(kernels, skipped=0, ahead=0, marked=True, last=1000):
    """A loop of three kernels, whose host runs `ahead` by so many microseconds."""
    trace = Trace()
    trace.now += ahead
    for number in range(skipped, skipped + kernels):
        trace.now -= ahead
        if marked and number % 3 == 2:
            trace.event("cpu_op", "Optimizer.step#SGD.step", 5)
        trace.event("cuda_runtime", "cudaLaunchKernel", 2, correlation=number + 1)
        trace.now += ahead
        trace.kernel("abc"[number % 3], (6000, 3000, last)[number % 3], correlation=number + 1)
    return trace


def gate(assay, status):
    return assay("compare", "a.json", "b.json", "--fail-on-regression", "2%", status=status)


@pytest.mark.parametrize("words", [(), ("--duration", "1s")])
@pytest.mark.parametrize(("kernels", "skipped", "ahead"), [(25, 0, 0), (20, 1, 0), (26, 2, 35000)])
def test_where_a_window_cuts_the_steps_and_how_far_the_host_is_ahead_change_nothing(
    assay, words, kernels, skipped, ahead
):
    window(24).run(assay, "a.json", *words)
    profile = window(kernels, skipped, ahead).run(assay, "b.json", *words)
    assert {row["calls"] for row in profile["rows"]} == {profile["seen"]["steps"]}
    assert "1.00 times as long" in gate(assay, 0).stdout
    window(kernels, skipped, ahead, last=1400).run(assay, "b.json", *words)
    assert "All of the GPU's work" in gate(assay, 1).stderr


def test_a_window_of_one_whole_step_keeps_its_wait(assay):
    trace = Trace()
    for _ in range(2):
        trace.kernel("backward", 1000).now += 4000
        trace.event("cpu_op", "Optimizer.step#SGD.step", 5)
        trace.kernel("update", 100)
    profile = trace.run(assay, "a.json", "--duration", "1s")
    assert (profile["gpu_time"], profile["idle_time"]) == pytest.approx((1100e-6, 4000e-6))


@pytest.mark.parametrize(("time", "kept"), [(6000, False), (50000, True)])
def test_an_end_of_a_window_stays_only_if_it_is_far_longer_than_a_step(assay, time, kept):
    profile = window(26).kernel("more", time).run(assay, "a.json", "--duration", "1s")
    assert ("more" in {row["name"] for row in profile["rows"]}) == kept


def test_with_no_steps_a_loss_that_the_windows_end_explains_is_no_regression(assay):
    for name, kernels, skipped in [("a.json", 24, 0), ("b.json", 26, 1)]:
        window(kernels, skipped, marked=False).run(assay, name, "--duration", "1s")
    done = gate(assay, 3)
    assert "Regression" not in done.stderr and "slower" not in done.stdout


@pytest.mark.parametrize(("shared", "last"), [("a.json", 1000), ("b.json", 5000)])
def test_a_profile_beside_another_program_says_so_and_decides_nothing(assay, shared, last):
    for name, trace in [("a.json", window(24)), ("b.json", window(24, last=last))]:
        profile = trace.run(assay, name, env=driver("tenant@0" if name == shared else ""))
        assert ("process 1, with 2 GiB" in " ".join(profile["warnings"])) == (name == shared)
    done = gate(assay, 3)
    assert "also in use by" in done.stdout and "Regression" not in done.stderr


def test_a_profile_is_not_compared_with_a_result(assay):
    done = assay("compare", steps(1).save(assay), "ref:h100", status=2)
    assert "only with another" in done.stderr
