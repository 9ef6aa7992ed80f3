"""The module's results, comparisons and errors."""

import pytest

import assay as module
from conftest import RECORDINGS, headlines, load_result, recorded

DRAM = "memory.dram.read"


@pytest.fixture(scope="module")
def h100():
    return module.load("ref:h100")


def test_a_result_has_the_files_figures_and_prints_as_the_command_does(h100, assay):
    stored = headlines(load_result(RECORDINGS["h100"]))[DRAM]
    assert (h100[DRAM].value, h100[DRAM].limit) == (stored["value"], stored["limit"])
    assert repr(h100) == assay("report", "ref:h100").stdout.rstrip()
    assert h100._repr_html_().startswith("<iframe")


def test_a_mistyped_id_gets_the_close_ones(h100):
    with pytest.raises(KeyError, match=DRAM):
        h100["memory.dram.raed"]


def test_an_error_has_the_commands_message_and_status():
    with pytest.raises(module.Error, match="cannot read .*absent.json") as raised:
        module.load("absent.json")
    assert raised.value.status == 2


def test_a_saved_result_opens_again_and_replaces_no_other(h100, tmp_path):
    h100.save(tmp_path / "-saved.json")
    assert module.load(tmp_path / "-saved.json").findings == h100.findings
    (tmp_path / "other.json").write_bytes(RECORDINGS["zen3"].read_bytes())
    with pytest.raises(module.Error):
        h100.save(tmp_path / "other.json")


def test_run_measures_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = module.run("compute.peak", device="cpu", profile="quick", settings={"dtypes": "fp32"})
    assert result["compute.fp32.peak"].value > 0 and list(tmp_path.iterdir()) == []


def test_a_regression_raises_with_the_comparison(h100):
    with pytest.raises(module.Failed) as raised:
        module.compare("ref:h200", h100, fail_on_regression="5%")
    ratio = recorded("h100")[DRAM] / recorded("h200")[DRAM]
    assert raised.value.result[DRAM].ratio == pytest.approx(ratio)
