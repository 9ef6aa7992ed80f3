"""What a comparison opens on, in the terminal and on its page."""

import json
import math
import re

import pytest

from comparing import compare, finding, result
from conftest import RECORDINGS, recorded
from pages import MARKUP
from planted import h100, put

pytest_plugins = ["pages"]


def h200_over_h100(name):
    return recorded("h200")[name] / recorded("h100")[name]


READ = h200_over_h100("memory.dram.read")
H200 = f"DRAM read: B is {READ:.2f} times as fast as A, and has 1.77 times the memory."


def first_line(assay, a, b):
    return compare(assay, a, b).stdout.splitlines()[0]


def test_two_models_open_on_the_main_figure_that_differs_most(assay):
    text = assay("compare", "ref:h100", "ref:h200").stdout
    assert text.startswith(H200 + "\n")
    opening = text[: text.index("Other changes")]
    least = min(h200_over_h100(f"memory.dram.{op}") for op in ("write", "copy", "add", "triad"))
    assert f"- DRAM: all 5 faster ({least:.2f} to {READ:.2f} times A's speed)." in opening
    assert "- Arithmetic: 1 slower (0.95 times A's speed), 1 uncertain, 21 the same." in opening
    assert opening.count("(memory.dram.") == 2 and "Prefetch" not in opening
    assert "Prefetch completion time (cache.prefetch.completion_time)" in text
    assert assay("compare", "ref:h100", "ref:h200", "--format", "md").stdout.startswith(
        "## " + H200
    )
    lead = recorded("h100")["gemm.bf16.burst"] / 328e12
    line = first_line(assay, "ref:h100", "ref:910b")
    assert (
        line
        == f"BF16 GEMM burst: A is {lead:.2f} times as fast as B, and has 1.24 times the memory."
    )


def test_two_like_results_open_on_saying_so(assay):
    line = first_line(assay, "ref:h100", RECORDINGS["h100-standard"])
    assert re.match(r"Nothing differs (for certain )?in the \d{3} figures compared", line)


def test_a_regression_of_one_card_comes_before_any_gain(assay):
    def run(read, launch, name="Card"):
        rates = finding("memory.dram.read", read), finding("link.launch.latency", launch, "s")
        return result(*rates, name=name)

    assert first_line(assay, run(1, 3), run(2, 4)) == "Kernel launch: B is 25.0% slower than A."
    assert first_line(assay, run(1, 3), run(0.9, 6)).startswith(
        "DRAM read: B is 10.0% slower than A."
    )
    assert first_line(assay, run(1, 3), run(1, 6, "Other")).startswith("No main speed differs")


def test_the_card_that_regressed_is_the_first_of_its_node(assay):
    b = h100(4)
    for record in b["records"]:
        for one in record["findings"]:
            if (record["device"], one["id"]) == ("cuda:2", "memory.dram.read"):
                one["value"] *= 0.8
    lines = compare(assay, h100(4), b).stdout.splitlines()
    assert lines[0] == "B has slower figures in 1 of 4 pairs of devices: cuda:2."
    assert lines[2] == "DRAM read: B is 20.0% slower than A."


def test_what_is_uncertain_or_not_comparable_is_not_called_the_same(assay):
    b = put(h100(), "memory.dram.read", value=2500e9, low=1500e9, high=3500e9)
    text = compare(assay, h100(), put(b, "memory.l2.read", above_limit=True)).stdout
    assert text.startswith("Nothing differs for certain")
    assert "uncertain;" in text.splitlines()[0] and "not comparable" in text.splitlines()[0]
    assert "! Uncertain, as the samples are too scattered: DRAM read (memory.dram.read)" in text


def edges(page, name, part):
    selector = f'.ratio[title="{name}"] {part}'
    box = page(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
    return box["left"], box["right"]


@pytest.mark.slow
@pytest.mark.parametrize(("width", "dark"), [(1280, False), (360, True)])
def test_the_page_opens_on_bars_from_one_on_a_log_axis(assay, show, width, dark):
    assay("compare", "ref:h100", "ref:h200", "--out", "both.html")
    page = show(assay.folder / "both.html", width=width, dark=dark)
    assert page.texts("#summary h3")[0] == H200
    assert page.texts(".part .ratio .name")[0] == "DRAM read"
    assert page("document.querySelector('.part .ratio').getBoundingClientRect().bottom") < 640
    assert page("document.documentElement.scrollWidth") <= width
    one, read = edges(page, "memory.dram.read", ".change")
    slower, end = edges(page, "cache.prefetch.completion_time", ".change")
    assert end == pytest.approx(one, abs=1)
    longer = h200_over_h100("cache.prefetch.completion_time")
    assert (read - one) / (one - slower) == pytest.approx(math.log(READ) / math.log(longer), 0.02)
    low, high = edges(page, "memory.dram.read", ".interval")
    assert one < low < read < high
    assert {"DRAM triad", "memory.dram.triad", "Tensor FP8 peak"} <= set(page.texts("#summary td"))


@pytest.mark.slow
def test_odd_names_and_ratios_stay_on_the_page_as_text(assay, show):
    def run(odd, stopped, far):
        rates = finding(MARKUP, odd), finding("stopped", stopped), finding("far", far)
        return result(*rates, name=MARKUP)

    compare(assay, run(1, 1, 1), run(0.5, 0, 1e15), "--out", "odd.html")
    page = show(assay.folder / "odd.html")
    assert page.texts(".part .name") == ["stopped", MARKUP, "far"]
    assert page("document.querySelectorAll('img').length") == 0
    assert page("document.documentElement.scrollWidth") <= 1280


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"status": "failed", "wrong_answer": True}, "WRONG ANSWER in B: q on cuda:0"),
        ({"status": "crashed", "reason": "lost"}, "In B, q did not finish on cuda:0: lost"),
    ],
)
def test_a_probe_that_went_wrong_comes_before_any_all_clear(assay, record, words):
    a, b = (result(finding("memory.dram.read", 3e12)) for _ in "ab")
    b["records"] += result(probe="q", **record)["records"]
    assert words in first_line(assay, a, b)
    assert words in compare(assay, a, b, "--format", "csv").stderr


def test_lost_lanes_come_first(assay):
    narrow = put(h100(), "health.pcie.width", value=8)
    assert "PCIe width on cuda:0 is 8 in B, and 16 in A" in first_line(assay, h100(), narrow)


def test_a_slight_loss_in_a_main_figure_does_not_hide_a_great_one(assay):
    def card(dram, launch):
        return result(
            finding("memory.dram.read", dram), finding("link.launch.latency", launch, "s")
        )

    text = compare(assay, card(3e12, 1e-5), card(2.88e12, 1e-4)).stdout
    assert "Kernel launch: B has 100 us" in " ".join(text.partition("\n\n")[0].split())


def test_a_lower_bound_is_not_stated_as_exact(assay):
    a = result(finding("memory.dram.read", 1e12))
    b = result(finding("memory.dram.read", 3e12, lower_bound=True))
    assert first_line(assay, a, b).endswith("3.00 times as fast as A at least.")


def test_a_lopsided_interval_that_includes_the_baseline_is_no_regression(assay):
    a = result(finding("memory.dram.read", 1e12))
    b = result(finding("memory.dram.read", 0.8e12, low=0.78e12, high=1.05e12))
    compare(assay, a, b, "--fail-on-regression", "5%", status=3)


def test_a_newer_releases_finding_in_a_known_probe_is_still_reported(assay):
    newer = json.loads(RECORDINGS["h100-standard"].read_text())
    newer["records"][0]["findings"].append(finding("memory.dram.novel", 1e12))
    (assay.folder / "a.json").write_text(json.dumps(newer))
    assert "memory.dram.novel" in assay("report", "a.json").stdout
