"""One round of the comparison: running the programs, and finding assay's side of each figure."""

import json
import math
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 1800
CLOCK_OVERSHOOT = 1.03  # A GPU's SMs can count faster than its driver's maximum.


class Failure(Exception):
    """A program failed, or did not give a figure."""


@dataclass(frozen=True)
class Measured:
    """One of assay's figures, in base units."""

    unit: str
    samples: list[float]
    limit: float | None = None  # At the highest clock that a peer might have had.


@dataclass(frozen=True)
class Pair:
    """A peer's figure in assay's units, and how the peer arrived at it."""

    title: str
    measured: Measured
    theirs: float
    statistic: str  # "best", "median" or "mean".
    data: str  # "random" or "constant".

    @property
    def ours(self) -> float:
        # Equal work over the total time is the harmonic mean of the rates.
        summaries: dict[str, Callable[[list[float]], float]] = {
            "best": max,
            "median": statistics.median,
            "mean": statistics.harmonic_mean,
        }
        return summaries[self.statistic](self.measured.samples)


class Result:
    """A result file with one device."""

    def __init__(self, text: str) -> None:
        saved = json.loads(text)
        self.device = saved["devices"][0]
        self.findings = [f for record in saved["records"] for f in record["findings"]]
        self.series = [s for record in saved["records"] for s in record["series"]]

    def finding(self, name: str, **where: object) -> dict[str, Any]:
        for finding in self.findings:
            if (finding["id"], finding["where"]) == (name, where) and finding["value"] is not None:
                return dict(finding)
        raise Failure(f"the result has no {name} {where or ''}".strip())

    def value(self, name: str, **where: object) -> float:
        return float(self.finding(name, **where)["value"])

    def point(self, name: str, **where: object) -> dict[str, Any]:
        """The point whose median the finding is; for a derived one, its value alone."""
        value = self.value(name, **where)
        for point in (point for series in self.series for point in series["points"]):
            if point["samples"] and math.isclose(statistics.median(point["samples"]), value):
                return dict(point)
        return {"samples": [value]}

    def measured(self, name: str, **where: object) -> Measured:
        finding = self.finding(name, **where)
        limit, clock = finding.get("limit"), finding.get("clock")
        highest = self.device["properties"].get("max_clock")
        if limit and clock:
            limit = limit * max(1, CLOCK_OVERSHOOT * highest / clock) if highest else None
        return Measured(finding["unit"], self.point(name, **where)["samples"], limit)

    def per_cycle(self, name: str) -> Measured:
        finding = self.finding(name)
        limit = finding.get("limit")
        return Measured(
            "B/cycle",
            [finding["per_cycle"]],
            limit and limit * finding["per_cycle"] / finding["value"],
        )

    def on_curve(self, level: str, footprint: int) -> Measured:
        for series in self.series:
            if (series["name"], series["where"]) == ("curve", {"level": level}):
                for point in series["points"]:
                    if point["x"] == footprint:
                        return replace(
                            self.measured(f"memory.{level}.read"), samples=point["samples"]
                        )
        raise Failure(f"the result has no {level} rate at {footprint} B")


class Round:
    """Keeps what each program printed in `folder`. To replay is to read that and run nothing."""

    def __init__(self, assay: Path, folder: Path, replay: bool, gpus: int) -> None:
        self.gpus = gpus
        self.results: dict[str, Result] = {}
        self._assay = assay
        self._folder = folder
        self._replay = replay

    def run(self, log: str, *words: object, status: int = 0) -> str:
        path = self._folder / log
        try:
            if not self._replay:
                self._folder.mkdir(parents=True, exist_ok=True)
                path.write_text(self._output([str(word) for word in words], status))
            return path.read_text()
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Failure(str(error)) from error

    def measure(self, name: str, *words: object) -> Result:
        """Runs assay, once a round for each name."""
        if name not in self.results:
            saved = self._folder / f"{name}.json"
            self.run(f"{name}.txt", self._assay, *words, "--out", saved)
            self.results[name] = Result(saved.read_text())
        return self.results[name]

    def probe(self, name: str, device: str = "cuda:0", **settings: object) -> Result:
        sets = [f"--set={key}={value}" for key, value in settings.items()]
        return self.measure(f"{name}-{device[:3]}", "run", name, "--device", device, *sets)

    def imported(self, log: str, *words: object) -> Result:
        """Runs a peer whose conventions `assay import` knows."""
        self.run(log, *words)
        return self.measure(f"{log}-imported", "import", self._folder / log)

    @staticmethod
    def _output(words: list[str], status: int) -> str:
        done = subprocess.run(
            words, capture_output=True, text=True, errors="replace", timeout=PATIENCE_SECONDS
        )
        if done.returncode not in (0, status):
            said = (done.stderr or done.stdout).strip()[-400:]
            raise Failure(f"{words[0]} exited with {done.returncode}: {said}")
        return done.stdout
