"""The limits of a container or a job, read from stand-ins for the files of cgroups."""

import os

import pytest
import torch
from tiny import tiny_config

from vdqn_lightning.system import cgroups, devices, memory
from vdqn_lightning.system.cores import usable_cores

V1 = "5:memory:/job\n4:cpu,cpuacct:/job\n3:cpuset:/job"
V1_PERIOD = {"cpu,cpuacct/job/cpu.cfs_period_us": "100000"}


@pytest.fixture
def confine(tmp_path, monkeypatch):
    """Put this process on a host of 64 cores, into groups with these files."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 64)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)

    def confine(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return confine


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        (V1, V1_PERIOD | {"cpu,cpuacct/job/cpu.cfs_quota_us": "400000"}, 4),
        (V1, V1_PERIOD | {"cpu,cpuacct/job/cpu.cfs_quota_us": "-1"}, 64),
    ],
)
def test_the_quota_counts_for_cores_and_threads(confine, membership, files, cores):
    confine(membership, files)
    assert usable_cores() == cores
    automatic = tiny_config({"trainer.threads": None}).trainer
    assert devices.choose_threads(automatic, convolutional=True) == min(cores, 8)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": 5000, "job/step/memory.max": "max"}),
        (V1, {"memory/job/memory.limit_in_bytes": 9000, "memory/memory.limit_in_bytes": 5000}),
    ],
)
def test_the_lowest_limit_of_memory_counts(confine, membership, files):
    confine(membership, files)
    assert memory.memory_bytes() == 5000


def test_no_size_is_rounded_to_nothing():
    sizes = [0, 40, 12_300, 40_000_000, 1234.5e9]
    assert list(map(memory.in_units, sizes)) == ["0 B", "40 B", "12.3 kB", "40.0 MB", "1,234.5 GB"]
