"""What a release has made public, as tests/released/ holds it, is all still there."""

# ruff: noqa: F811

import fnmatch
import itertools
import json
import re
import subprocess
import sys

import pytest

from conftest import ROOT, headlines, load_result
from fleets import faults, verdicts
from metrics import declared, spelled_out
from test_collectives import mpirun  # noqa: F401

RELEASED = ROOT / "tests/released"
RESULT = RELEASED / "result-1.json"
CONTRACT = RELEASED / "contract-1.toml"
PROFILE = RELEASED / "profile-1.json"

# Their keys depend on the device and the probe.
OPEN_OBJECTS = {"conditions", "figures", "params", "properties", "seen", "where"}


def listed(kind):
    """The subjects of one kind in surface.txt, each with its words."""
    found = {}
    for line in (RELEASED / "surface.txt").read_text().replace("\n  ", " ").splitlines():
        if line.startswith(kind + " "):
            subject, words = line.removeprefix(kind + " ").rsplit(" =", 1)
            found.setdefault(subject, []).extend(words.split())
    assert found
    return found


def gone(kind, present):
    lost = {subject: set(words) - set(present(subject)) for subject, words in listed(kind).items()}
    return {subject: words for subject, words in lost.items() if words}


def help_words(assay, command):
    """The commands under one, its flags, and each choice of a flag as FLAG=CHOICE."""
    text = assay(*command.split()[1:], "--help").stdout
    words = re.findall(r"(?m)^  (\w+) ", text.partition("Subcommands:")[2])
    for flags, values in re.findall(r"(?m)^  (-[\w,-]+) ?(\S*)", text):
        words += flags.split(",")
        if re.fullmatch(r"[a-z]+(\|[a-z]+)+", values):
            words += [f"{flags.split(',')[-1]}={value}" for value in values.split("|")]
    return words


def key_paths(value, start=""):
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, start)}
    if not isinstance(value, dict):
        return set()
    inner = (key_paths(value[key], f"{start}{key}.") for key in value.keys() - OPEN_OBJECTS)
    return {start + key for key in value}.union(*inner)


def output(request, command, form):
    program, *words = re.sub(r" (tests|examples)/", rf" {ROOT}/\1/", command).split()
    if program == "mpirun":
        launch = request.getfixturevalue("mpirun")
        return launch(2, " ".join([*words[2:], "--format", form]), ranks_per_host=1)[0]
    run = request.getfixturevalue(program.removeprefix("assay-"))
    return run(*words, "--format", form, status=1 if str(CONTRACT) in words else 0).stdout


def test_every_command_flag_and_choice_remains(assay):
    assert gone("help", lambda command: help_words(assay, command)) == {}


def test_every_probe_and_parameter_remains(assay):
    listing = json.loads(assay("list", "--format", "json").stdout)
    assert listed("probe").keys() <= {probe["id"] for probe in listing["probes"]}
    rows = listing["parameters"]
    assert gone("probe", lambda name: [row["name"] for row in rows if row["probe"] == name]) == {}


def test_every_reference_remains(assay):
    rows = json.loads(assay("list", "--references", "--format", "json").stdout)["references"]
    assert gone("names", lambda _: [row["name"] for row in rows]) == {}


def test_every_finding_id_remains(assay):
    shapes = itertools.chain(*listed("findings").values())
    today = declared(assay)
    released = set().union(*map(spelled_out, shapes))
    assert {name for name in released if not fnmatch.filter(today, name)} == set()


@pytest.mark.parametrize(("command", "columns"), listed("csv").items(), ids=list(listed("csv")))
def test_csv_columns_keep_their_places(request, command, columns):
    assert output(request, command, "csv").splitlines()[0].split(",")[: len(columns)] == columns


@pytest.mark.parametrize(("command", "keys"), listed("json").items(), ids=list(listed("json")))
def test_every_json_key_remains(request, command, keys):
    assert set(keys) - key_paths(json.loads(output(request, command, "json"))) == set()


def test_every_name_in_python_remains():
    def present(subject):
        lister = f"""
import assay, inspect
it = {subject}
if inspect.isfunction(it):
    print(*inspect.signature(it).parameters)
else:
    print(*dir(it), *getattr(it, "__annotations__", ()))
"""
        command = [sys.executable, "-c", lister]
        return subprocess.check_output(command, cwd=ROOT / "python", text=True).split()

    assert gone("python", present) == {}


def test_a_profile_of_format_1_opens_whole(assay):
    def work(profile):
        return {row["name"]: (row["calls"], pytest.approx(row["time"])) for row in profile["rows"]}

    saved = json.loads(PROFILE.read_text())
    again = json.loads(assay("profile", "--from", PROFILE, "--format", "json").stdout)
    assert work(again) == work(saved)
    for key in ("gpu_time", "idle_time", "unknown_time"):
        assert again[key] == pytest.approx(saved[key])


def test_a_result_of_format_1_opens_whole(assay):
    saved = load_result(RESULT)
    again = json.loads(assay("report", RESULT, "--format", "json").stdout)
    for key in ("tool", "host", "command", "started", "devices"):
        assert again[key] == saved[key]
    for old, new in zip(saved["records"], again["records"], strict=True):
        kept = old.keys() - {"findings", "warnings"}
        assert {key: new[key] for key in kept} == {key: old[key] for key in kept}

    # `report` works the findings out again, and `compare` takes them as they were stored.
    assert headlines(saved).keys() <= headlines(again).keys()
    rows = json.loads(assay("compare", RESULT, RESULT, "--format", "json").stdout)["findings"]
    stored = {name: finding["value"] for name, finding in headlines(saved).items()}
    assert {row["id"]: row["a"] for row in rows if not row["where"]} == stored


def test_every_key_of_a_contract_of_format_1_has_its_effect(assay):
    judged = verdicts(assay, RESULT, "--expect", CONTRACT, status=1)
    assert {
        ("gpu01", "result", None),
        ("gpu02", "result", None),
        ("host-1", "compute.fp32.peak", 900e12),
        ("host-1", "link.node.latency", None),
        ("host-1", "inventory", 2),
        ("host-1", "memory.dram.copy", 1e12),
        ("host-1", "memory.l1.read", 1e9),
    } <= set(faults(judged, "check", "expected"))
    tolerances = {rate["id"]: rate["tolerance"] for rate in judged["rates"]}
    assert (tolerances["memory.l1.read"], tolerances["compute.fp32.peak"]) == (0.01, 0.02)


def test_a_passive_check_of_format_1_is_judged_as_one(assay):
    text = assay("check", RELEASED / "passive-1.json").stdout
    assert "PASS, with no rate tested" in text
