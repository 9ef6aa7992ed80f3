"""InfiniBand and RoCE ports, and the paths that GPUDirect takes."""

import shutil
import struct
import subprocess

import pytest

from fleets import faults, verdicts
from nodes import REAL, Node, write

DOWN = {"state": "1: DOWN", "rate": "10 Gb/sec (4X SDR)"}
NEVER_CABLED = DOWN | {"counters/port_rcv_data": 0}
HALF_RATE = {"rate": "200 Gb/sec (2X NDR)"}


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (NEVER_CABLED, None),
        (HALF_RATE | {"link_layer": "Ethernet"}, None),
        (DOWN, ("fail", "state")),
        ({"state": "2: INIT", "counters/port_rcv_data": 0}, ("fail", "state")),
        (HALF_RATE, ("fail", "rate")),
        ({"counters/link_downed": 9}, ("warning", "flaps")),
        ({"counters/symbol_error": 65535}, ("warning", "errors")),
    ],
)
def test_a_port_is_held_to_its_fellows(assay, files, found):
    node = Node(assay)
    node.port("mlx5_3", files)
    judged = node.check(status=int(bool(found) and found[0] == "fail"))
    expected = [("here", found[0], f"health.network.{found[1]}", "mlx5_3:1")] if found else []
    assert faults(judged, "severity", "check", "device") == expected


@pytest.mark.parametrize(("gbits", "named"), [(3200, {"mlx5_3:1", None}), (3000, set())])
def test_a_contracts_rate_excuses_a_slow_port_only_if_it_is_met(assay, gbits, named):
    node = Node(assay)
    node.port("mlx5_3", HALF_RATE)
    terms = f'format = 1\n[minimum]\n"health.network.rate" = "{gbits} Gbit/s"\n'
    (assay.folder / "terms.toml").write_text(terms)
    judged = node.check("--expect", "terms.toml", status=int(bool(named)))
    assert {device or None for _, device in faults(judged, "device")} == named


def test_a_fleet_shows_the_port_that_never_came_up_and_the_adapter_that_is_gone(assay):
    nodes = [Node(assay, f"n{number}") for number in range(5)]
    nodes[1].port("mlx5_3", NEVER_CABLED)
    shutil.rmtree(nodes[2].root / "sys/class/infiniband/mlx5_7")
    for node in nodes:
        node.check("--out", "results")
    assert faults(verdicts(assay, "results", status=1), "check", "device") == [
        ("n1", "health.network.state", "mlx5_3:1"),
        ("n2", "health.network.active", ""),
    ]


def test_a_contract_says_how_many_ports_there_are_and_allows_a_slower_one(assay):
    terms = '"health.network.active" = 8\n"health.network.rate" = "3000 Gbit/s"'
    (assay.folder / "c.toml").write_text(f"format = 1\n[minimum]\n{terms}")
    node = Node(assay)
    node.port("mlx5_3", HALF_RATE)
    assert faults(node.check("--expect", "c.toml")) == []
    node.port("mlx5_3", NEVER_CABLED)
    judged = node.check("--expect", "c.toml", status=1)
    assert faults(judged, "check", "device") == [
        ("here", "health.network.active", ""),
        ("here", "health.network.rate", ""),
    ]


def test_a_contracts_count_excuses_no_dead_port(assay):
    (assay.folder / "c.toml").write_text('format = 1\nminimum."health.network.active" = 8')
    node = Node(assay, ports=9)
    node.port("mlx5_3", DOWN)
    assert faults(node.check("--expect", "c.toml", status=1), "device") == [("here", "mlx5_3:1")]


def test_ports_that_are_slow_in_different_ways_and_full_counters_are_all_named(assay):
    node = Node(assay)
    for number, rate in enumerate((200, 200, 100, 10)):
        node.port(f"mlx5_{number}", {"rate": f"{rate} Gb/sec"})
    for number in range(8):
        node.port(f"mlx5_{number}", {"counters/link_downed": 255})
    judged = node.check(status=1)
    assert faults(judged, "device", severity="fail") == [("here", f"mlx5_{n}:1") for n in range(4)]
    assert len(faults(judged, severity="warning")) == 8


def test_the_root_must_exist_and_its_bus_is_the_one_counted(assay):
    node = Node(assay, ports=2)
    wire(node)
    assert faults(node.check(count=1, status=3), "check") == [("here", "inventory")]
    assert "no folder 'sys'" in assay("check", "--passive", "--set", "root=no", status=2).stderr


@pytest.mark.skipif(not REAL.exists(), reason="it needs the shared tree")
def test_a_real_hosts_ports_pass(assay):
    node = Node(assay, ports=0)
    (node.root / "sys/class").mkdir(parents=True, exist_ok=True)
    tree = REAL / "sys-class-infiniband.tar.gz"
    subprocess.run(["tar", "xf", tree], cwd=node.root / "sys/class", check=True)
    (node.root / "sys/class/sys-class-infiniband-h100.0").rename(node.root / "sys/class/infiniband")
    assert faults(node.check(), "check", "device") == [("here", "health.network.flaps", "mlx5_1:1")]


def wire(node, acs=0, iommu="identity", module="nvidia_peermem", far=False):
    """Two GPUs, each on a switch of its own with its adapter, unless the second's is `far`."""
    config = bytes(256) + struct.pack("<IHH", 0x1000D, 0x1F, acs) + bytes(3832)
    write(node.root, {f"sys/module/{module}/refcnt": 0})
    for side in (0, 1):
        folder = node.root / f"sys/devices/pci0000:{side}0"
        for bridge in (f"root{side}", "up", "down"):
            folder /= bridge
            write(folder, {"vendor": "0x1000", "config": config})
        gpu, adapter = folder / f"0000:{side}8:00.0", folder / "adapter"
        write(gpu, {"vendor": "0x10de", "class": "0x030200", "numa_node": side})
        write(gpu, {"iommu_group/type": iommu})
        write(adapter, {"vendor": "0x15b3", "numa_node": side})
        (node.root / "sys/bus/pci/devices").mkdir(parents=True, exist_ok=True)
        (node.root / "sys/bus/pci/devices" / gpu.name).symlink_to(gpu)
        if not (far and side):
            (node.root / f"sys/class/infiniband/mlx5_{side}/device").symlink_to(adapter)


@pytest.mark.parametrize(
    ("wiring", "warned"),
    [
        ({}, None),
        ({"acs": 0x1D}, ("acs", 4)),
        ({"iommu": "DMA-FQ"}, ("iommu", 2)),
        ({"module": "other"}, ("peer_memory", 0)),
        ({"far": True}, ("distance", 2)),
    ],
)
def test_what_slows_gpudirect_is_named(assay, wiring, warned):
    node = Node(assay, ports=2)
    wire(node, **wiring)
    expected = [("here", f"health.gpudirect.{warned[0]}", warned[1])] if warned else []
    assert faults(node.check(), "check", "measured") == expected
