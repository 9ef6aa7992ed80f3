"""One card's verdict: its rates, what holds it back, and its answers."""

# ruff: noqa: F811

import json
import re

import pytest

from conftest import recorded
from fleets import H100, faults, findings, judge, record_of, verdicts  # noqa: F401
from planted import (
    ARITHMETIC,
    DRAM,
    HEALTHY,
    MODELS,
    h100,
    model,
    put,
    slowed,
    under,
    with_pcie,
    wrong,
)

ITS_TERMS = f'[[device]]\nmodel = "{H100}"\n'


def found(judged, key="check", severity="fail"):
    return {value for _, value in faults(judged, key, severity=severity)}


def test_a_healthy_lone_h100_in_a_virtual_machine_passes_without_a_word(judge):
    judged = judge({"a": h100()})
    assert (faults(judged), judged["notes"]) == ([], [])
    assert judged["nodes"][0]["rates_held_to"] == ["reference"]


def with_memory(result, gib):
    result["devices"][0]["properties"]["memory"] = int(gib * 2**30)
    return result


@pytest.mark.parametrize(("name", "gib"), [("Tesla T4", 14.56), ("NVIDIA L40S", 44.4)])
def test_a_card_must_have_its_models_memory_less_what_ecc_takes(judge, name, gib):
    judge({"a": with_memory(model(name), gib)})
    judged = judge({"a": with_memory(model(name), gib / 2)}, status=1)
    assert found(judged) == {"memory.dram.size"}


def test_a_contract_or_a_fleet_knows_the_memory_of_any_model(judge, assay):
    def card(gib, node="vm"):
        return with_memory(model("NVIDIA GeForce RTX 4090", node=node), gib)

    judge({"a": card(24)})
    assay("check", "fleet", "--write-contract", "terms.toml")
    assay("check", "fleet", "--expect", "terms.toml")
    judge({"a": card(12)})
    judged = verdicts(assay, "fleet", "--expect", "terms.toml", status=1)
    assert faults(judged, "check", "basis") == [("vm", "memory.dram.size", "contract")]
    judged = judge({name: card(12 if name == "a" else 24, name) for name in "abc"}, status=1)
    assert faults(judged, "check", severity="fail") == [("a", "memory")]


def test_a_chip_under_another_models_name_fails(judge):
    result = h100()
    result["devices"][0]["name"] = "NVIDIA GeForce RTX 5090"
    assert found(judge({"a": result}, status=1)) == {"architecture"}


def test_a_healthy_result_of_the_first_release_passes(assay):
    assert {check for _, check in faults(verdicts(assay, HEALTHY), "check")} <= {"date"}


@pytest.mark.parametrize("share", [0.8, 0.5, 0.01])
@pytest.mark.parametrize("rates", [DRAM, "compute."])
def test_a_lone_slow_card_fails_its_models_recording(judge, rates, share):
    judged = judge({"a": slowed(h100(), share, rates)}, status=1)
    assert found(judged, "basis") == {"reference"}


@pytest.mark.parametrize(("share", "status"), [(0.85, 0), (0.83, 1), (0.01, 1)])
def test_a_lone_cards_soak_is_held_to_92_percent_of_the_recorded_product(judge, share, status):
    rate = recorded("h100")["gemm.bf16.sustained"] * 0.92 * share
    result = put(h100(), "health.soak.rate", value=rate, low=None, high=None)
    judged = judge({"a": result}, status=status)
    assert faults(judged, "check", "basis") == [("vm", "health.soak.rate", "reference")]


@pytest.mark.parametrize(
    ("share", "status", "words"),
    [(0.97, 0, "Normal for"), (0.92, 0, "Normal for.*; but"), (0.899, 1, "Low for")],
)
def test_dram_fails_from_a_tenth_behind_and_the_datasheet_agrees(
    judge, assay, share, status, words
):
    rate = recorded("h100")["memory.dram.read"] * share
    result = put(h100(), "memory.dram.read", value=rate, low=None, high=None)
    assert bool(faults(judge({"a": result}, status=status))) == (share < 0.94)
    assert re.search(words, " ".join(assay("report", "fleet/a.json").stdout.split()))


@pytest.mark.parametrize(
    ("rate", "doubt", "status"), [(28.2, 1.75, 3), (28.2, 0.1, 1), (6, 1.75, 1), (35.2, 2.9, 0)]
)
def test_a_host_link_that_wanders_is_checked_again_and_a_steady_slow_one_fails(
    judge, rate, doubt, status
):
    bounds = {"low": (rate - doubt) * 1e9, "high": (rate + doubt) * 1e9}
    result = put(h100(), "link.d2h.bandwidth", value=rate * 1e9, **bounds)
    causes = [cause for _, cause in faults(judge({"a": result}, status=status), "cause")]
    assert any("wanders" in cause for cause in causes) == (status == 3)


@pytest.mark.parametrize(("cards", "slow", "share"), [(8, 8, 0.7), (8, 5, 0.5), (2, 1, 0.5)])
def test_just_the_slow_cards_fail_though_they_are_most(judge, cards, slow, share):
    judge({"a": h100(cards)})
    ids = [f"cuda:{index}" for index in range(slow)]
    judged = judge({"a": slowed(h100(cards), share, devices=ids)}, status=1)
    assert found(judged, "device") == set(ids)


def unknown(cards=1):
    """Of a kind that assay knows no limit of."""
    result = model("NVIDIA Unheard Of", cards)
    for device in result["devices"]:
        device["properties"] = {"kind": "npu", "architecture": "New"}
    for finding in findings(result, (DRAM, "compute.")):
        finding.update(limit=None, rated=None)
    return result


def test_what_cannot_be_judged_is_listed_and_is_no_pass(judge, assay):
    judged = judge({"a": unknown()}, status=3)
    assert {"memory.dram.read", "compute.fp32.peak"} < set(judged["nodes"][0]["not_judged"])
    assert "memory.dram.read" in judged["notes"][0]
    assay("check", "fleet", "--write-contract", "own.toml", status=3)
    assay("check", "fleet", "--expect", "own.toml")


def test_cards_of_an_unknown_model_are_held_to_the_best_of_them(judge):
    assert "only to each other" in judge({"a": unknown(8)})["notes"][-1]
    ids = [f"cuda:{index}" for index in range(5)]
    assert found(judge({"a": slowed(unknown(8), 0.5, devices=ids)}, status=1), "device") == {*ids}


@pytest.mark.parametrize("name", MODELS)
def test_any_gpu_fails_at_half_its_pin_rate_or_half_its_arithmetic(judge, name):
    assert faults(judge({"a": model(name)})) == []
    half = put(model(name), DRAM, value=MODELS[name][4] * 0.5e9)
    assert found(judge({"a": half}, status=1), "basis") - {"reference"} == {"limit"}
    judged = judge({"a": slowed(model(name), 0.5, ARITHMETIC)}, status=1)
    assert "compute.fp32.peak" in found(judged)


@pytest.mark.parametrize("pins", [419e9, 3352e9])
def test_a_mig_slice_is_held_to_its_share_of_the_card(judge, pins):
    def slice_at(share):
        result = slowed(h100(), share, ("memory.", *ARITHMETIC))
        result["devices"][0]["name"] += " MIG 1g.10gb"
        result["devices"][0]["properties"] |= {"mig": True, "units": 16, "pin_rate": pins}
        for finding in findings(result, ("memory.", "compute.")):
            finding.update(rated=None, limit=finding["limit"] and finding["limit"] * 16 / 132)
        return {"a": result}

    assert faults(judge(slice_at(16 / 132))) == []
    assert {"memory.dram.read", "compute.fp32.peak"} < found(judge(slice_at(0.02), status=1))


def at_clock(result, mhz):
    for finding in findings(result):
        if finding.get("clock"):
            share = mhz * 1e6 / finding["clock"]
            for key in ("value", "low", "high", "limit", "clock"):
                finding[key] = finding[key] and finding[key] * share
    return under(result, clock=mhz * 1e6, clock_min=mhz * 1e6, throttling="")


@pytest.mark.parametrize("make", [h100, lambda: model("NVIDIA A100-SXM4-80GB")])
def test_a_stuck_clock_is_named(judge, make):
    assert "clock" in found(judge({"a": at_clock(make(), 1000)}, status=1))


def test_a_contract_can_allow_a_lower_clock_but_no_lower_one(judge):
    assert faults(judge({"a": at_clock(h100(), 1000)}, ITS_TERMS + 'clock = "1 GHz"')) == []
    judged = judge({"a": at_clock(h100(), 900)}, ITS_TERMS + 'clock = "1000 MHz"', status=1)
    assert "clock" in found(judged)


def test_a_lowered_power_limit_fails_unless_it_was_agreed(judge, assay):
    capped = slowed(under(h100(), power_limit=350), 0.6, "health.soak.rate")
    assert "power_limit" in found(judge({"a": capped}, status=1))
    assert "power limit: 350 W" in " ".join(assay("report", "fleet/a.json").stdout.split())
    assert faults(judge({"a": capped}, ITS_TERMS + 'power_limit = "350 W"')) == []
    assay("check", "fleet", "--expect", "contract.toml", "--write-contract", "whole.toml")
    assert faults(verdicts(assay, "fleet", "--expect", "whole.toml")) == []
    judge({"a": capped}, ITS_TERMS + 'power_limit = "500 W"', status=1)
    judged = judge({"a": under(h100(), power_limit=650)})
    assert found(judged, severity="warning") == {"power_limit"}


def test_missing_sms_or_memory_channels_fail(judge):
    for key, value in ("units", 114), ("pin_rate", 2682e9):
        result = h100()
        result["devices"][0]["properties"][key] = value
        assert found(judge({"a": result}, status=1)) == {key}


@pytest.mark.parametrize(("degrees", "severity"), [(83, None), (88, "warning"), (95, "fail")])
def test_a_hot_card_fails(judge, degrees, severity):
    result = put(h100(), "health.soak.temperature", value=degrees)
    judged = judge({"a": result}, status=int(severity == "fail"))
    assert faults(judged, "severity") == [("vm", severity)] * bool(severity)


def test_a_narrow_or_old_slot_is_named(judge):
    def slot(generation, width):
        return {"a": with_pcie(h100(), generation, width, (generation, width))}

    [(_, problem)] = faults(judge(slot(3, 4), status=1), "problem")
    assert "PCIe 3 x4" in problem and "PCIe 5 x16" in problem
    assert faults(judge(slot(4, 16)), "severity") == [("vm", "warning")]
    terms = "minimum.health.pcie = {generation = 3, width = 4}"
    assert faults(judge(slot(3, 4), ITS_TERMS + terms)) == []


@pytest.mark.parametrize(("name", "generation"), [("Tesla T4", 3), ("NVIDIA L40S", 4)])
def test_a_card_that_is_wired_with_half_its_lanes_passes(judge, name, generation):
    def node(width, host="vm"):
        return with_pcie(model(name, node=host), generation, width, (generation, 16))

    judge({"a": node(8)})
    judge({host: node(8, host) for host in "abc"})
    judge({"a": node(4)}, status=1)
    assert (
        judge({"a": node(16, "a"), "b": node(16, "b"), "c": node(8, "c")}, status=1)["drain"] == "c"
    )


def test_a_module_must_have_all_its_lanes(judge):
    assert found(judge({"a": with_pcie(h100(), 5, 8, (5, 16))}, status=1)) == {"health.pcie.width"}


def test_an_integrated_gpu_whose_free_memory_is_page_cache_passes(judge):
    result = put(model("NVIDIA GB10"), "health.memory.tested", value=25 << 30, limit=121 << 30)
    judge({"a": result}, status=3)
    del result["devices"][0]["properties"]["pin_rate"]
    assert faults(judge({"a": result})) == []
    judge({"a": slowed(result, 0.5, DRAM)}, status=1)


def test_a_card_that_nvml_has_lost_is_incomplete(judge):
    result = h100()
    status = record_of(result, "health.status", "cuda:0")
    status["findings"] = findings(result, "health.nvlink")
    assert found(judge({"a": result}, status=3), severity="incomplete") == {"health.status"}


@pytest.mark.parametrize("change", [{"value": None, "reason": "why"}, {"above_limit": True}])
@pytest.mark.parametrize("name", ["memory.dram.write", "compute.tensor.bf16.peak"])
def test_a_main_rate_without_a_usable_value_is_incomplete(judge, name, change):
    judged = judge({"a": put(h100(), name, **change)}, status=3)
    assert faults(judged, "check") == [("vm", name)]


@pytest.mark.parametrize("probe", ["memory.bandwidth", "compute.peak"])
def test_an_accelerator_must_show_both_its_memory_and_its_arithmetic(judge, probe):
    result = h100()
    result["records"].remove(record_of(result, probe, "cuda:0"))
    judge({"a": result}, status=3)


def test_samples_too_far_apart_do_not_excuse_a_slow_card(judge):
    judge({"a": put(h100(), "memory.dram.read", value=1600e9, low=1, high=3300e9)}, status=3)


def test_code_for_an_older_chip_gives_lower_bounds_that_fail_nothing(judge):
    result = slowed(h100(), 0.65, "compute.tensor.")
    put(result, "compute.tensor.", lower_bound=True)
    put(result, "compute.tensor.fp64", lower_bound=False, value=33e12)
    judged = judge({"a": result})
    assert faults(judged) == [] and "compute.tensor.fp64.peak" in judged["nodes"][0]["not_judged"]
    assert faults(judge({"a": result} | {name: h100(1, name) for name in "bcd"})) == []


def test_the_datasheet_marks_fp64_from_older_code_as_a_lower_bound(assay):
    result = json.loads(HEALTHY.read_text())
    peak = record_of(result, "compute.peak", "cuda:0")
    peak["series"] = [one for one in peak["series"] if one["where"]["instruction"] != "wgmma"]
    for series in peak["series"]:
        for point in series["points"] if series["where"].get("dtype") == "fp64" else []:
            point["samples"] = [sample / 2 for sample in point["samples"]]
    (assay.folder / "a.json").write_text(json.dumps(result))
    again = json.loads(assay("report", "a.json", "--format", "json").stdout)
    assert findings(again, "compute.tensor.fp64")[0]["lower_bound"]


@pytest.mark.parametrize("probe", ["compute.peak", "health.gemm"])
def test_a_wrong_answer_from_an_untried_kernel_blames_assay(judge, probe):
    name = "NVIDIA A100-SXM4-80GB"
    judged = judge({"a": wrong(model(name), probe)}, status=3)
    assert judged["drain"] == "" and "Suspect assay" in faults(judged, "cause")[0][1]
    # Unless the same kernel has run right on the card's like.
    assert judge({"a": wrong(model(name), probe), "b": model(name, node="b")}, status=1)["drain"]
    judge({"a": wrong(h100(), probe)}, status=1)


@pytest.mark.parametrize(("share", "status"), [(0.5, 1), (0.92, 3)])
def test_no_contract_comes_from_a_card_that_is_behind_its_model(assay, share, status):
    (assay.folder / "a.json").write_text(json.dumps(slowed(h100(), share, DRAM)))
    done = assay("check", "a.json", "--write-contract", "c.toml", status=status)
    assert "no contract" in done.stderr and not (assay.folder / "c.toml").exists()


def test_a_busy_card_is_not_called_low_for_its_model(assay):
    result = under(slowed(h100(), 0.5), other_processes=1)
    (assay.folder / "a.json").write_text(json.dumps(result))
    text = " ".join(assay("report", "a.json").stdout.split())
    assert "for this model" not in text and "say nothing of its health" in text


def test_an_agreed_setting_excuses_only_a_card_that_has_it(judge):
    terms = ITS_TERMS + 'power_limit = "350 W"\nclock = "1410 MHz"'
    judge({"a": slowed(h100(), 0.7, DRAM)}, terms, status=1)
    judge({"a": slowed(h100(), 0.6, "compute.fp32")}, terms, status=1)


def test_a_contract_from_a_healthy_card_allows_no_lower_power_limit(judge, assay):
    judge({"a": h100()})
    assay("check", "fleet", "--write-contract", "c.toml")
    judge({"a": under(h100(), power_limit=350)}, status=1)
    assay("check", "fleet", "--expect", "c.toml", status=1)


def test_the_power_limit_is_no_excuse_for_a_card_that_draws_little(judge):
    def slow(watts):
        result = put(at_clock(model("NVIDIA Unheard Of"), 1200), "health.soak.rate", value=60e12)
        return {"a": under(result, throttling="power limit", power=watts, power_max=watts)}

    judge(slow(200))
    assert found(judge(slow(50), status=1)) == {"clock"}


@pytest.mark.parametrize("name", ["NVIDIA B200", "NVIDIA Unheard Of"])
def test_a_slow_soak_fails_a_card_that_has_no_recording(judge, name):
    result = put(slowed(model(name), 0.5, "health.soak.rate"), "compute.", rated=None)
    assert found(judge({"a": result}, status=1)) == {"health.soak.rate"}


def test_a_lower_bound_that_is_next_to_nothing_is_incomplete(judge):
    judge(
        {"a": put(slowed(h100(), 0.01, "compute.tensor"), "compute.tensor", lower_bound=True)},
        status=3,
    )


@pytest.mark.parametrize("probe", ["health.memory", "health.gemm", "health.status", "link.host"])
def test_a_check_that_lacks_one_of_its_tests_is_incomplete(judge, probe):
    result = h100()
    result["records"].remove(record_of(result, probe, "cuda:0"))
    assert faults(judge({"a": result}, status=3), "check") == [("vm", probe)]


def test_a_test_that_counted_nothing_is_incomplete(judge):
    judge({"a": put(h100(), "health.gemm.checked", value=0)}, status=3)
    judge({"a": put(h100(), "health.memory.errors", value=None, reason="why")}, status=3)


def test_a_card_that_gave_wrong_products_is_not_called_normal(assay):
    (assay.folder / "a.json").write_text(json.dumps(wrong(h100())))
    assert "Normal for" not in " ".join(assay("report", "a.json").stdout.split())
