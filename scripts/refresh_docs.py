#!/usr/bin/env python3
"""Brings the docs' H100 tables up to date with the recordings. Figures in prose are left to you."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"(?s)(?<=```text\n).*?(?=```)")
NUMBER = re.compile(r"\d[\d,.]*")


def words(line: str) -> list[str]:
    return NUMBER.sub("#", line).split()


def label(line: str) -> str:
    return line.strip().partition("  ")[0]


def successor(line: str, printed: list[str]) -> str | None:
    """Of the lines that differ only in their numbers, the one with the same first cell, if any."""
    alike = [new for new in printed if words(new) == words(line)]
    same = [new for new in alike if label(new) == label(line)]
    return (same or alike)[0] if same or len(alike) == 1 else None


def refreshed(excerpt: str, printed: list[list[str]]) -> str:
    """An excerpt is some lines of one printed paragraph. Those that are not found are kept."""
    lines = excerpt.splitlines()

    def likeness(paragraph: list[str]) -> tuple[int, int]:
        found = [successor(line, paragraph) for line in lines]
        return sum(map(bool, found)), len(set(found) & set(lines))

    source = max(printed, key=likeness)
    if len(source) == len(lines) and words(source[0]) == words(lines[0]):
        return "\n".join(source)
    return "\n".join(successor(line, source) or line for line in lines)


def refresh_page(page: Path, report: str) -> list[str]:
    """Gives the lines that are still not the report's."""
    printed = [paragraph.splitlines() for paragraph in report.split("\n\n")]
    text = BLOCK.sub(
        lambda block: "\n\n".join(refreshed(p, printed) for p in block[0].split("\n\n")) + "\n",
        page.read_text(),
    )
    page.write_text(text)
    known = set(report.splitlines())
    return [line for b in BLOCK.findall(text) for line in b.splitlines() if line not in known]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assay", type=Path, default=ROOT / "build/assay", metavar="PATH")
    parser.add_argument("--root", type=Path, default=ROOT, help="another checkout")
    given = parser.parse_args()

    def report(*arguments: str | Path) -> str:
        return subprocess.check_output([given.assay, "report", *arguments], text=True)

    readme = given.root / "README.md"
    sheet = report(given.root / "tests/recordings/h100-standard.json")
    readme.write_text(BLOCK.sub(lambda _: sheet, readme.read_text(), count=1))

    detail = report(given.root / "data/references/h100.json", "--detail")
    status = 0
    for page in [*sorted(given.root.glob("docs/probes/*.md")), given.root / "docs/tune.md"]:
        for line in refresh_page(page, detail):
            print(f"{page}: no longer printed: {line}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
