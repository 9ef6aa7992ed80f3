"""PyTorch as its users would time it, on CUDA device 0. It prints its rates as one line of JSON.

elementwise BYTES
burst DTYPE=MxNxK ...        the best of that shape and a large square, with B in either layout
sustained DTYPE=MxNxK ...    that shape, as a linear layer has it
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable

import torch

Call = Callable[[], object]
SQUARE = (8192, 8192, 8192)
IDLE_SECONDS = 0.2
BURST_SECONDS = 0.045
SUSTAINED_SECONDS = 3


def seconds_of(call: Call, samples: int) -> list[float]:
    """Back to back, after one call to warm up."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(samples + 1)]
    for event in events:
        call()
        event.record()
    torch.cuda.synchronize()
    return [a.elapsed_time(b) / 1e3 for a, b in zip(events, events[1:], strict=False)]


def elementwise(size: int) -> dict[str, float]:
    x, y, out = (torch.empty(size // 4, device="cuda").uniform_(-4, 4) for _ in range(3))
    calls: dict[str, tuple[int, Call]] = {
        "exp": (2, lambda: torch.exp(x, out=out)),
        "sigmoid": (2, lambda: torch.sigmoid(x, out=out)),
        "sigmoid_unfused": (2, lambda: 1 / (1 + torch.exp(-x))),
        "add": (3, lambda: torch.add(x, y, out=out)),
        "axpy": (3, lambda: y.add_(x, alpha=0.5)),
    }
    return {
        name: arrays * size / statistics.median(seconds_of(call, 11))
        for name, (arrays, call) in calls.items()
    }


def product(dtype: str, shape: tuple[int, ...], transposed: bool) -> Call:
    m, n, k = shape
    torch.backends.cuda.matmul.allow_tf32 = dtype == "tf32"
    names = {"fp64": "float64", "fp16": "float16", "bf16": "bfloat16", "fp8": "float8_e4m3fn"}

    def matrix(*size: int) -> torch.Tensor:
        if dtype == "int8":
            return torch.randint(-127, 128, size, device="cuda", dtype=torch.int8)
        # Widened floats would end in 29 zero bits, which draw less power than random ones.
        normal = torch.randn(size, device="cuda", dtype=torch.float64)
        return normal.to(getattr(torch, names.get(dtype, "float32")))

    a, b = matrix(m, k), matrix(n, k).t() if transposed else matrix(k, n)
    if dtype == "int8":
        return lambda: torch._int_mm(a, b)
    if dtype == "fp8":
        one = torch.ones((), device="cuda")
        return lambda: torch._scaled_mm(a, b, one, one, out_dtype=torch.bfloat16)
    return lambda: a @ b


def burst(dtype: str, shape: tuple[int, ...]) -> float:
    """The fastest way is timed afresh, as assay's is: the best of several trials is partly luck."""

    def rates(way: tuple[tuple[int, ...], bool], bursts: int) -> list[float]:
        call = product(dtype, *way)
        samples = min(max(int(BURST_SECONDS / seconds_of(call, 1)[0]) - 1, 1), 21)
        times = []
        for _ in range(bursts):
            time.sleep(IDLE_SECONDS)
            times += seconds_of(call, samples)
        return [2 * math.prod(way[0]) / seconds for seconds in times]

    layouts = (True,) if dtype in ("fp8", "int8") else (True, False)
    ways = [(size, transposed) for size in (shape, SQUARE) for transposed in layouts]
    fastest = max(ways, key=lambda way: statistics.median(rates(way, 1)))
    return statistics.median(rates(fastest, 3))


def sustained(dtype: str, shape: tuple[int, ...]) -> float:
    call = product(dtype, shape, True)
    times = seconds_of(call, int(SUSTAINED_SECONDS / seconds_of(call, 1)[0]))
    return 2 * math.prod(shape) / statistics.mean(times[len(times) // 2 :])


def main(kind: str, *words: str) -> dict[str, float]:
    if kind == "elementwise":
        return elementwise(int(words[0]))
    measure = {"burst": burst, "sustained": sustained}[kind]
    tasks = (word.split("=") for word in words)
    return {dtype: measure(dtype, tuple(map(int, shape.split("x")))) for dtype, shape in tasks}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
