"""`assay profile -- COMMAND`, with PyTorch on the CPU."""

import json
import os
import signal
import subprocess

import pytest

from traces import CPU_ROOFS, PYTHON, Trace

PROFILE = ("profile", "--cpu", *CPU_ROOFS, "--out", "saved.json", "--")
TRAINING = """
import os, sys, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import torch
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.GELU(), torch.nn.Linear(512, 8))
optimizer = torch.optim.AdamW(model.parameters())
x = torch.randn(128, 256)
def step():
    model(x).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
"""


def saved(assay):
    return json.loads((assay.folder / "saved.json").read_text())


def assert_has_the_product(profile):
    [row] = [row for row in profile["rows"] if row["name"].startswith("aten::addmm 128x512x256")]
    assert row["flops"] == row["calls"] * 2 * 128 * 512 * 256
    assert 0 < row["least_time"] <= row["time"]
    return row


def test_a_programs_input_output_and_status_pass_through(assay):
    script = 'cat; echo "$1" >&2; exit 7'
    done = assay("profile", "--", "sh", "-c", script, "sh", "--out", input="in\n", status=7)
    assert done.stdout == "in\n" and done.stderr.startswith("--out\nassay: nothing was traced")


def test_a_program_that_cannot_start_is_named(assay):
    assert "cannot start './absent'" in assay("profile", "--", "./absent", status=2).stderr


def test_an_output_that_is_the_programs_own_file_is_refused_before_it_runs(assay):
    (assay.folder / "train.py").write_text("print('ran')")
    done = assay("profile", "--out", "train.py", "--", PYTHON, "train.py", status=2)
    assert done.stdout == "" and (assay.folder / "train.py").read_text() == "print('ran')"


def test_the_users_own_sitecustomize_still_runs(assay):
    (assay.folder / "sitecustomize.py").write_text("print('mine')")
    own = os.environ | {"PYTHONPATH": str(assay.folder)}
    assert assay("profile", "--", PYTHON, "-c", "pass", env=own).stdout == "mine\n"


@pytest.mark.slow
def test_a_child_that_raises_is_profiled_with_its_optimizer(assay):
    (assay.folder / "train.py").write_text(TRAINING + "for _ in range(20): step()\n1 / 0")
    done = assay(*PROFILE, "sh", "-c", f"{PYTHON} train.py; exit $?", status=1)
    assert "ZeroDivisionError" in done.stderr and "on the CPU" in done.stdout
    assert assert_has_the_product(saved(assay))["calls"] >= 15
    [step] = [row for row in saved(assay)["rows"] if "AdamW" in row["name"]]
    assert step["bytes"] == step["calls"] * 7 * 4 * (257 * 512 + 513 * 8)


APART = """
import threading
first = torch.optim.SGD(model[0].parameters(), 1e-6)
optimizer = torch.optim.Adam(model[2].parameters(), amsgrad=True)
for _ in range(20):
    step()
    first.step()
other = threading.Thread(target=lambda: [x @ x.t() for _ in range(2000)])
other.start()
other.join()
if os.fork() == 0:
    os._exit(0)
"""


@pytest.mark.slow
def test_an_optimizer_has_its_own_parameters_and_work_that_is_not_seen_is_said(assay):
    assay(*PROFILE, PYTHON, "-c", TRAINING + APART)
    rows = {row["name"].split(".step ")[0]: row for row in saved(assay)["rows"]}
    each = {name: row["bytes"] / row["calls"] for name, row in rows.items() if row["bytes"]}
    assert each["Optimizer.step#Adam"] == 9 * 4 * 513 * 8
    assert each["Optimizer.step#SGD"] == 3 * 4 * 257 * 512
    warnings = " ".join(saved(assay)["warnings"])
    assert "Other Python threads" in warnings and "forked" in warnings
    assert "an earlier run" in assay(*PROFILE, "true", status=3).stderr


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_long_run_is_sampled_and_a_signal_reaches_it(assay, ending):
    long_run = "end = time.time() + 120\nwhile time.time() < end: step()"
    (assay.folder / "train.py").write_text(TRAINING + long_run)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    running = assay.start(*PROFILE, PYTHON, "train.py", **pipes)
    next(line for line in running.stderr if "enough is traced" in line)
    running.send_signal(ending)
    assert "sample from after its warm-up" in running.communicate(timeout=60)[0]
    assert running.returncode == 128 + ending
    assert_has_the_product(saved(assay))


@pytest.mark.slow
def test_a_stall_that_outlasts_the_window_is_counted(assay):
    assay(*PROFILE, PYTHON, "-c", TRAINING + "for _ in range(5): step(); time.sleep(1.5)")
    assert saved(assay)["outside_time"] > 1


@pytest.mark.slow
def test_a_window_can_be_chosen(assay):
    script = TRAINING + "x.sin(); end = time.time() + 1.2\nwhile time.time() < end: step()\nx.cos()"
    assay("profile", "--skip", "0.5s", "--duration", "0.2s", *PROFILE[1:], PYTHON, "-c", script)
    assert not [
        row for row in saved(assay)["rows"] if row["name"][:9] in ("aten::sin", "aten::cos")
    ]
    assert_has_the_product(saved(assay))


SCOPES = """
from torch.autograd.profiler import record_function
def outlast_the_window():
    end = time.time() + 2.5
    while time.time() < end and torch.autograd._profiler_enabled(): time.sleep(0.01)
    return not torch.autograd._profiler_enabled()
class Slow(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        print("stopped in an operator:", outlast_the_window())
        return x
class Named(record_function): pass
ends, end = [], record_function.__exit__
def noting(scope, *words):
    ends.append((scope.name, torch.autograd._profiler_enabled()))
    end(scope, *words)
record_function.__exit__ = noting
unused = record_function("never begun")
with record_function("outer"), Named("inner"):
    Slow.apply(x)
    print("stopped in a scope:", outlast_the_window())
print("ended in time:", {("outer", True), ("inner", True)} <= set(ends))
"""


@pytest.mark.slow
def test_no_scope_outlives_its_window(assay):
    """PyTorch would write the scope's end into freed memory."""
    done = assay(
        "profile", "--duration", "2s", *PROFILE[1:], PYTHON, "-c", TRAINING + "step()" + SCOPES
    )
    assert done.stdout.splitlines()[:3] == [
        "stopped in an operator: False",
        "stopped in a scope: True",
        "ended in time: True",
    ]


@pytest.mark.slow
def test_a_program_may_run_a_profiler_of_its_own(assay):
    script = TRAINING + "step()\nwith torch.profiler.profile() as p: step()\nprint(len(p.events()))"
    assert int(assay(*PROFILE, PYTHON, "-c", script).stdout.split()[0]) > 50
    assert_has_the_product(saved(assay))


def test_the_start_of_a_program_with_a_main_loop_is_not_called_idle(assay):
    trace = Trace().kernel("fill", 10).kernel("fill", 10, gap=1e6)
    for _ in range(50):
        trace.kernel("a", 100).kernel("b", 100)
    profile = trace.run(assay, "saved.json")
    assert profile["idle_time"] == 0 and {row["name"] for row in profile["rows"]} == {"a", "b"}


def test_a_program_of_one_thing_after_another_keeps_them_all(assay):
    trace = Trace()
    for name, time in [("copy", 10), ("naive", 100), ("tiled", 40)]:
        for _ in range(20):
            trace.kernel(name, time)
    assert [row["calls"] for row in trace.run(assay, "saved.json")["rows"]] == [20] * 3
