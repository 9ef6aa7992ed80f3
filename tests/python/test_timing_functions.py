"""`bench` and `ab`. The times are planted, by a clock that only the functions move."""

import asyncio
import contextlib
import itertools
import json
import os
import subprocess

import pytest

import assay as module
from assay import _bench, _timers
from conftest import RECORDINGS, ROOT
from traces import PYTHON


@pytest.fixture
def taking(monkeypatch):
    """Makes a function whose calls take these times in turn."""
    now = [0.0]
    monkeypatch.setattr(_timers, "perf_counter", lambda: now[0])

    def function(*seconds, output=1.0):
        times = itertools.cycle(seconds)

        def call():
            now[0] += next(times)
            return output

        return call

    return function


def test_the_time_is_the_median(taking):
    timing = module.bench(taking(2e-3, 2e-3, 2e-3, 2e-3, 9e-3))
    assert (timing.low, timing.time, timing.high) == pytest.approx((2e-3,) * 3)
    assert timing.headroom is None and "2.00 ms" in repr(timing)


@pytest.mark.parametrize(("new", "verdict"), [(1.03, "slower"), (0.97, "faster"), (1.005, "same")])
def test_the_verdict_is_of_the_new_function(taking, new, verdict):
    both = module.ab(taking(1e-3), taking(new * 1e-3))
    assert (both.ratio, both.verdict, both.outputs_agree) == (pytest.approx(new), verdict, True)


@pytest.mark.parametrize(("new", "said"), [(4.1e-5, "0.0000410"), (0.5, "0.500"), (2500, "2,500")])
def test_a_ratio_of_any_size_keeps_three_digits(taking, new, said):
    both = module.ab(taking(1e-3), taking(new * 1e-3))
    assert f"takes {said} times as long ({said} to {said})" in repr(both)


@pytest.mark.parametrize(
    ("old", "new", "agree"),
    [
        ((1.0, {"a": 2}), (1 + 1e-12, {"a": 2}), True),
        (1.0, 1.1, False),
        (1.0, float("nan"), False),
        ((1, 2), (1,), False),
        (None, None, None),
        (object(), object(), None),
    ],
)
def test_outputs_agree_only_if_they_were_compared(taking, old, new, agree):
    assert module.ab(taking(1e-3, output=old), taking(1e-3, output=new)).outputs_agree is agree


def test_a_functions_own_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        module.bench(lambda: 1 / 0)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (3, {}, "lambda"),
        (int, {"flops": -1}, "flops"),
        (int, {"dtype": "fp7"}, "fp7"),
        (lambda: asyncio.sleep(1), {}, "coroutine"),
        (lambda: (n for n in range(9)), {}, "generator"),
    ],
)
def test_a_wrong_argument_is_named(function, options, message):
    with pytest.raises(module.Error, match=message):
        module.bench(function, **options)


def test_overlapping_work_counts_once():
    spans = [(0, 10, 1), (2, 3, 2), (8, 4, 2), (20, 1, 1)]
    work = [{"ts": start, "dur": time, "args": {"stream": stream}} for start, time, stream in spans]
    assert _timers._sample_of(work) == {"seconds": 13e-6, "span": 21e-6, "kernels": 4, "streams": 2}


@pytest.mark.slow
def test_roofs_are_measured_once_and_give_the_headroom(taking, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first, second = (module.bench(taking(time), flops=1e6) for time in (1e-3, 2e-3))
    assert capfd.readouterr().err.count("Measuring the roofs") == 1
    [file] = (tmp_path / "assay").iterdir()
    peak = module.load(file)["compute.fp32.peak"].value
    assert (first.headroom, second.headroom) == pytest.approx((peak * 1e-9, peak * 2e-9))


WITH_TORCH = """
import json, sys, torch, assay
a = torch.randn(64, 64)
def off_by_one():
    product = a @ a
    product[5, 5] += 1
    return product
rivals = [lambda: (a.t() @ a.t()).t(), off_by_one]
agree = [assay.ab(lambda: a @ a, rival, seconds=0.05).outputs_agree for rival in rivals]
masked = [lambda by=by: (by * a).masked_fill(a > 0, -1e9) for by in (1, -5)]
agree.append(assay.ab(*masked, seconds=0.05).outputs_agree)
with assay.profile(roofs=sys.argv[1]) as p:
    a @ a
rows = len(assay.load(sys.argv[1]).to_pandas())
print(json.dumps([agree, int(p.to_pandas().flops[0]), rows > 50]))
"""


@pytest.mark.slow
def test_with_pytorch_and_pandas():
    own = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    words = [PYTHON, "-c", WITH_TORCH, RECORDINGS["emerald-rapids"]]
    lines = subprocess.check_output(words, env=own, text=True).splitlines()
    assert lines[0].startswith("PyTorch's operators took")
    assert json.loads(lines[-1]) == [[True, False, False], 2 * 64**3, True]


@pytest.mark.parametrize(
    ("times", "hosts", "verdict"),
    [
        ((50, 40), (55, 2270), "uncertain"),
        ((40, 50), (2270, 55), "uncertain"),
        ((50, 60), (55, 2270), "slower"),
        ((5, 4), (8, 40), "faster"),  # A graph would hide its launch.
        ((9000, 8000), (10, 8020), "faster"),  # It waits for its own result.
    ],
)
def test_the_gpus_time_is_no_verdict_where_the_host_does_the_work(
    monkeypatch, times, hosts, verdict
):
    class Timer:
        def sample(self, order):
            return [{"seconds": times[which] * 1e-6, "kernels": 2} for which in order]

    facts = {"on_gpu": True, "device": "none", "returns": [[host * 1e-6] for host in hosts]}
    monkeypatch.setattr(_bench, "timer_for", lambda *_: contextlib.nullcontext((Timer(), facts)))
    answer = module.ab(lambda: 1, lambda: 1, seconds=0.01)
    assert answer.verdict == verdict
    assert ("GPU's time alone" in " ".join(answer.text.split())) == (verdict == "uncertain")
