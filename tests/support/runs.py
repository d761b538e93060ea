"""Comparing run folders."""

import json

import torch
from tiny import assert_same_weights, read_lines, tiny_config, weights


def command(folder, overrides=None):
    """The arguments of `vdqn` that start a tiny run in `folder`."""
    file = folder.with_name(f"{folder.name}.yaml")
    file.write_text(tiny_config(overrides, folder).to_yaml())
    return "fit", "--config", file


def record(folder):
    return json.loads((folder / "run.json").read_text())


def untimed_metrics(folder):
    return [
        {name: value for name, value in line.items() if not name.startswith("time/")}
        for line in read_lines(folder / "metrics.jsonl")
    ]


def checkpoint(folder, name="last.ckpt"):
    return torch.load(folder / "checkpoints" / name, weights_only=True)


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def assert_same_run(first, second):
    assert record(first)["status"] == record(second)["status"] == "finished"
    for name in ("last.ckpt", "best.ckpt"):
        assert_same_weights(weights(first, name), weights(second, name))
    assert untimed_metrics(first) == untimed_metrics(second)
    ours, theirs = contents(first), contents(second)
    assert ours.keys() == theirs.keys()
    for name in ours:
        if name.endswith(("evaluations.jsonl", "frames.bin")):
            assert ours[name] == theirs[name], name
