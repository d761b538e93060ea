import shutil

import pytest
from tiny import assert_same_weights, tiny_config, weights

from vdqn_lightning import InputError, fit, load_policy, resume

NO_UPDATE = {"train.total_steps": 40, "eval.every_steps": 0}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return fit(tiny_config({"seed": 1}, tmp_path_factory.mktemp("source") / "run")).dir


def test_layers_of_another_shape_start_afresh_and_are_named(source, tmp_path, capsys):
    other = NO_UPDATE | {"env.id": "Acrobot-v1", "loss.sigma": "none", "explore.epsilon_end": 1}
    cold = weights(fit(tiny_config(other, tmp_path / "cold")).dir)
    warm = weights(fit(tiny_config(other | {"network.init_from": source}, tmp_path / "warm")).dir)
    best = weights(source, "best.ckpt")
    expected = {
        name: cold[name]
        if "torso" in name or "advantage.output" in name
        else best[name.replace("target.", "online.")]
        for name in cold
    }
    assert_same_weights(warm, expected)
    said = capsys.readouterr().err
    assert "afresh: q.advantage.output, torso.layers.0." in said
    assert "no place in this network: sigma.hidden, sigma.output." in said


@pytest.mark.slow
def test_a_resume_needs_no_source(source, tmp_path):
    copy = shutil.copy(source / "checkpoints" / "last.ckpt", tmp_path / "copy.ckpt")
    settings = {"network.init_from": copy, "replay.beta_steps": 100, "train.total_steps": 100}
    whole = fit(tiny_config(settings, tmp_path / "whole"))
    halves = fit(tiny_config(settings | {"train.total_steps": 60}, tmp_path / "halves"))
    copy.unlink()
    resume(halves.dir, {"train.total_steps": 100})
    assert_same_weights(weights(halves.dir), weights(whole.dir))
    ours, theirs = (load_policy(run.dir / "checkpoints/last.ckpt") for run in (halves, whole))
    assert ours.values([0, 0, 0, 0])[0].tolist() == theirs.values([0, 0, 0, 0])[0].tolist()


def test_the_temperature_is_the_keys_and_not_the_sources(tmp_path):
    sac = NO_UPDATE | {"algorithm": "sac", "env.id": "Pendulum-v1"}
    source = fit(tiny_config(sac | {"seed": 1}, tmp_path / "source")).dir
    warm = sac | {"network.init_from": source, "loss.temperature": 0.05}
    found, expected = weights(fit(tiny_config(warm, tmp_path / "warm")).dir), weights(source)
    for network in ("online", "target"):
        name = f"{network}.actor.log_temperature"
        assert (found.pop(name).exp(), expected.pop(name).exp()) == (pytest.approx(0.05), 1)
    assert_same_weights(found, expected)


def test_a_source_that_is_missing_or_does_not_fit_is_refused(source, tmp_path):
    wider = {"network.mlp_units": [8], "network.hidden_units": 8, "network.init_from": source}
    for settings in (wider, {"network.init_from": tmp_path / "gone"}):
        with pytest.raises(InputError, match=r"network\.init_from: "):
            fit(tiny_config(settings, tmp_path / "run"))
        assert not (tmp_path / "run").exists()
