"""Traces in the form that torch.profiler writes, with planted operators and times."""

import json
import math

from conftest import RECORDINGS, ROOT

TRACES = ROOT / "tests/traces"
PYTHON = "/usr/bin/python3"  # Debian's, which python3-torch is for.
CPU_ROOFS = ("--roofs", RECORDINGS["emerald-rapids"])
H100 = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132}
H100 |= {"computeMajor": 9, "computeMinor": 0}


def tensor(*dims, dtype="c10::BFloat16", strides=None):
    if strides is None:
        strides = [math.prod(dims[at + 1 :]) for at in range(len(dims))]
    return {"dims": dims, "type": dtype, "strides": strides}


class Trace:
    """Times are in microseconds."""

    def __init__(self):
        self.events = []
        self.now = 1000.0

    def event(self, category, name, duration, **args):
        event = {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": 1, "ts": self.now}
        self.events.append(event | {"dur": duration, "args": args})

    def kernel(self, name, duration, gap=0, blocks=13200, category="kernel", **more):
        self.now += gap
        launch = {"grid": [blocks, 1, 1], "block": [256, 1, 1], "registers per thread": 32}
        self.event(category, name, duration, **{"device": 0, "stream": 7} | launch | more)
        self.now += duration
        return self

    def call(self, name, *operands, time=5000, kernel="kernel", **launch):
        """An operand that is no tensor is written as its value."""
        tensors = [each if isinstance(each, dict) else None for each in operands]
        number = len(self.events)
        arguments = {
            "External id": number,
            "Input Dims": [each["dims"] if each else [] for each in tensors],
            "Input Strides": [each["strides"] if each else [] for each in tensors],
            "Input type": [each["type"] if each else "Scalar" for each in tensors],
            "Concrete Inputs": ["" if isinstance(each, dict) else str(each) for each in operands],
        }
        self.event("cpu_op", name, time / 2, **arguments)
        return self.kernel(kernel, time, **{"External id": number} | launch)

    def on_cpu(self, name, *operands, time, gap=0, within=None):
        self.now += gap
        if within:
            self.event("cpu_op", within, time + 1)
        start = self.now
        self.call(name, *operands, time=2 * time)
        self.events.pop()  # Its kernel.
        self.now = start + time + bool(within)
        return self

    def text(self):
        return json.dumps({"deviceProperties": [H100], "traceEvents": self.events})

    def save(self, assay, name="trace.json"):
        (assay.folder / name).write_text(self.text())
        return name

    def run(self, assay, out, *words, **options):
        """Profiles a program that writes what the tracer would have."""
        card = {"cat": "device", "args": H100 | {"uuid": "here-0"}}
        lines = [json.dumps(event) + "\n" for event in [card, *self.events, {"cat": "end"}]]
        (assay.folder / "events").write_text("".join(lines))
        program = ("sh", "-c", 'cp events "$ASSAY_TRACE_FOLDER/1-a.events"')
        assay("profile", "--roofs", "ref:h100", "--out", out, *words, "--", *program, **options)
        return json.loads((assay.folder / out).read_text())

    def profile(self, assay, *words):
        return profile_of(assay, self.save(assay), *words)


def profile_of(assay, file, *words):
    return json.loads(assay("profile", "--from", file, "--format=json", *words).stdout)
