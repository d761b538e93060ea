"""`vdqn export`, against onnxruntime. An export takes seconds, so each one holds many parts."""

import itertools
import logging
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from tiny import tiny_config

import vdqn_lightning
from vdqn_lightning import fit, load_policy, make_env
from vdqn_lightning.agents import make_learner, make_network
from vdqn_lightning.cli import main
from vdqn_lightning.envs.factory import env_spec
from vdqn_lightning.runs.checkpoint import Checkpoint
from vdqn_lightning.trained.agent import restore_learner

BRIEF = {"train.total_steps": 48, "eval.every_steps": 0, "trainer.precision": "32"}
PLAIN = {"network.dueling": False}
PARTS = [
    {"network.dueling": True},
    {"network.noisy": True},
    {"network.quantiles": 3},
    {"network.heads": 2, "network.prior_scale": 0.5},
    {"network.normalize_inputs": True},
    {"network.layer_norm": True},
    {"loss.sigma": "none"},
]
ALL = {key: value for part in PARTS for key, value in part.items()}
WITH_SIGMA = {"loss.sigma": "variance"}
CAMERAS = {"env.id": "export_parts:Cameras-v0", "env.action_mask": True}
LAMP = {"env.id": "export_parts:Lamp-v0", "env.kwargs.start": -1}
CASES = {
    "mlp on a Dict": ALL | CAMERAS | WITH_SIGMA | {"network.torso": "mlp"},
    "nature and small_conv in a Dict": ALL | CAMERAS,
    "Atari's bytes": PLAIN | {"env.id": "Pong", "trainer.precision": "bf16"},
    "a user's torso": ALL | LAMP | {"network.torso": "export_parts:with_dropout"},
}


def trained(folder, settings=None):
    return fit(tiny_config(BRIEF | (settings or {}), folder / "run"))


def export(run, path, *flags):
    # Torch writes a slow trace as soon as this logger has a handler, and pytest gives it some.
    with mock.patch.object(logging.getLogger("torch.__trace"), "handlers", []):
        return main(["export", str(run.dir), "--out", str(path), *flags])


def visited(config, count):
    """The model's inputs for the states of random play."""
    env = make_env(config, seed=0)
    seen = [env.reset()]
    while len(seen) < count:
        observation, _, terminated, truncated, info = env.step(env.action_space.sample())
        seen.append(env.reset() if terminated or truncated else (observation, info))
    inputs = {"observation": np.stack([observation for observation, _ in seen])}
    if config.env.action_mask:
        inputs["action_mask"] = np.stack([info["action_mask"] for _, info in seen])
    return inputs


def assert_agrees(outputs, policy, inputs):
    q, sigma = policy.values(inputs["observation"])
    action = policy.act(inputs["observation"], mask=inputs.get("action_mask"))
    assert list(outputs) == ["action", "q", "sigma"][: 2 if sigma is None else 3]
    np.testing.assert_array_equal(outputs["action"], action, strict=True)
    np.testing.assert_allclose(outputs["q"], q, rtol=1e-4, atol=1e-5, strict=True)
    if sigma is not None:
        np.testing.assert_allclose(outputs["sigma"], sigma, rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_onnxruntime_gives_what_the_policy_gives(case, tmp_path, capfd, recwarn):
    run, path = trained(tmp_path, CASES[case]), tmp_path / "out" / "policy.onnx"
    path.parent.mkdir()
    capfd.readouterr(), recwarn.clear()
    assert export(run, path, "--trust") == 0
    assert (*capfd.readouterr(), recwarn.list) == ("", "", [])
    assert list(path.parent.iterdir()) == [path]

    content = path.read_bytes()
    onnx.checker.check_model(content, full_check=True)
    for place in (
        tmp_path,
        sys.prefix,
        Path(vdqn_lightning.__file__).parent,
        Path(__file__).parent,
    ):
        assert str(place).encode() not in content

    if run.config.trainer.precision == "bf16":  # the model computes in float32 all the same
        policy = restore_learner(Checkpoint.find(run.dir), trust=True).policy()
    else:
        policy = load_policy(run.dir, trust=True)
    session = onnxruntime.InferenceSession(content)
    names = [output.name for output in session.get_outputs()]
    for count in (1, 13):
        inputs = visited(run.config, count)
        assert_agrees(dict(zip(names, session.run(None, inputs), strict=True)), policy, inputs)


@pytest.mark.slow
@torch.no_grad()
def test_the_module_that_is_exported_agrees_in_every_combination_of_parts():
    base = tiny_config(LAMP)
    spec, inputs = env_spec(base), visited(base, 5)
    for chosen in itertools.product([False, True], repeat=len(PARTS)):
        parts = {k: v for part in itertools.compress(PARTS, chosen) for k, v in part.items()}
        config = tiny_config(LAMP | PLAIN | parts)
        policy = make_learner(config, make_network(config, spec)).policy()
        outputs = policy.as_module()(**{k: torch.from_numpy(v) for k, v in inputs.items()})
        assert_agrees({k: v.numpy() for k, v in outputs.items()}, policy, inputs)


@pytest.mark.slow
def test_a_torso_that_cannot_be_exported_leaves_the_old_file(tmp_path, capfd):
    run = trained(tmp_path, PLAIN | {"network.torso": "export_parts:Loops"})
    path = tmp_path / "policy.onnx"
    path.write_text("older")
    assert export(run, path) == 2
    assert "--trust" in capfd.readouterr().err
    assert export(run, path, "--trust") == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert "cannot export this network (network.torso export_parts:Loops)" in line
    assert path.read_text() == "older"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (".", "out"),
        ("absent --out policy.onnx", "absent does not exist"),
        (". --out policy.onnx", "has no checkpoints"),
        (". --out best.ckpt", "must end in .onnx"),
        (". --out absent/policy.onnx", "a folder that exists"),
    ],
)
def test_bad_input_is_refused_by_name(line, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["export", *line.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_refused_with_the_command_that_installs_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert main(["export", ".", "--out", "policy.onnx"]) == 2
    assert "pip install onnx onnxscript" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("kwargs", [{}, {"low": [0, -90], "high": [50, 2], "dtype": "int32"}])
def test_sac_gives_the_mode_in_the_boxs_units(kwargs, tmp_path):
    parts = {"network.layer_norm": True, "network.normalize_inputs": True, "env.kwargs": kwargs}
    run = trained(tmp_path, {"algorithm": "sac", "env.id": "box_envs:Arm-v0"} | parts)
    assert export(run, tmp_path / "policy.onnx") == 0
    inputs, policy = visited(run.config, 5), load_policy(run.dir)
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    wanted = policy.act(inputs["observation"]), *policy.values(inputs["observation"])
    for ours, theirs in zip(wanted, session.run(["action", "q", "sigma"], inputs), strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-5, strict=True)
