"""The compiled engine. A build takes many seconds, so the tests share a few."""

import copy
import io
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
import torch
from any_engine import WIDE
from box_envs import EVERY_PART as SAC
from gradients import assert_plain_gradients
from lightning.pytorch.callbacks import LambdaCallback
from runs import record
from tiny import BLIND, assert_same_weights, tiny_config, weights
from training import train

from vdqn_lightning import RunError, fit, resume
from vdqn_lightning.accel import compiler, recorded_engine
from vdqn_lightning.system import torch_private
from vdqn_lightning.training import engines

COMPILED = {"trainer.compile": True}
GRID_POINT = {"optim.lr": 3e-3, "optim": {"lr_end": 0, "eps": 1e-3, "max_grad_norm": 0.5}}
GRID_POINT |= {"loss": {"sigma_weight": 0.3, "gamma": 0.9}, "explore.c": 2, "seed": 1}
MANY_PARTS = BLIND | {
    "network": {"quantiles": 3, "heads": 2, "prior_scale": 1.5, "noisy": True, "layer_norm": True},
    "loss": {"sigma": "standard_error", "sigma_discount": 0.5},
    "explore.count_bonus": 0.1,
}
LIGHT = {"env.id": "vdqn/Catch-v0", "network.torso": "light", "trainer.precision": "bf16"}
LIGHT |= {"train.shift_pixels": 2}
needs_compiler = pytest.mark.skipif(not compiler.has_compiler(), reason="needs a C++ compiler")


def assert_close_to_eager(folder, settings):
    eager = train(tiny_config(settings)).state_dict()
    torch.testing.assert_close(weights(folder), eager, rtol=0, atol=1e-4)


@pytest.fixture
def uncompiled(monkeypatch):
    """What the compiler would be given runs as Python."""

    def interpreted(recording):
        module, others = compiler.self_contained(recording)
        return torch.no_grad()(lambda *tensors: module(*tensors, *others))

    monkeypatch.setattr(recorded_engine, "compiled", interpreted)
    monkeypatch.setattr(engines, "has_compiler", lambda: True)


@needs_compiler
@pytest.mark.slow
def test_one_build_serves_a_grid_and_learns_what_eager_updates_learn(tmp_path):
    # Among so many units, rounding would in time switch one ReLU, which Adam then magnifies.
    settings = WIDE | BLIND | {"train.total_steps": 120}
    for name, point in ("first", {}), ("second", GRID_POINT):
        run = fit(tiny_config(settings | point | COMPILED, tmp_path / name))
        assert record(run.dir)["engine"] == "compiled"
        assert_close_to_eager(run.dir, settings | point)
        builds = {*compiler.cache_folder().glob("*.pt2")}
        if not point:
            first_builds = builds
    assert builds == first_builds
    with pytest.raises(RunError, match="diverged"):
        fit(tiny_config(WIDE | COMPILED | {"optim.lr": 1e20}, tmp_path / "diverging"))


@needs_compiler
@pytest.mark.slow
def test_compiled_convolutions_in_bf16_get_the_plain_gradients(tmp_path):
    assert_plain_gradients(LIGHT, COMPILED, "compiled", 0.1, tmp_path / "run")

    def compare_with_a_new_network(trainer, module):
        new, images = copy.deepcopy(module.online), torch.full((1, 1, 36, 36), 99)
        same.append(module.online(images).q.equal(new(images).q))

    # The bf16 copies, with which evaluations play, follow the weights that C++ has written.
    same, note = [], LambdaCallback(on_validation_end=compare_with_a_new_network)
    fit(tiny_config(LIGHT | BLIND | COMPILED, tmp_path / "learning"), callbacks=[note])
    assert same == [True] * 3


@pytest.mark.parametrize(("updates", "engine"), [(10**6, "eager"), (50, "compiled")])
def test_large_convolutions_compile_in_a_tenth_of_the_updates_and_are_never_traced(
    updates, engine, tmp_path, monkeypatch, uncompiled
):
    monkeypatch.setattr(engines, "MIN_TRACED_UPDATES", 0)
    monkeypatch.setattr(engines, "MIN_COMPILED_UPDATES", updates)
    run = fit(tiny_config(LIGHT | {"train.total_steps": 60}, tmp_path / "run"))  # five updates
    assert record(run.dir)["engine"] == engine


@pytest.mark.parametrize("settings", [MANY_PARTS, SAC | {"replay": {"alpha": 1e-9}}])
def test_what_the_compiler_is_given_learns_what_eager_updates_learn(settings, tmp_path, uncompiled):
    settings = settings | {"train.total_steps": 80}
    run = fit(tiny_config(settings | COMPILED, tmp_path / "run"))
    assert record(run.dir)["engine"] == "compiled"
    assert_close_to_eager(run.dir, settings)


def test_a_run_compiles_where_that_pays_and_keeps_its_engine(tmp_path, monkeypatch, uncompiled):
    def engine(run):
        return record(run.dir)["engine"]

    monkeypatch.setattr(engines, "MIN_TRACED_UPDATES", 0)
    monkeypatch.setattr(engines, "MIN_COMPILED_UPDATES", 10)
    short = {"train.total_steps": 60}  # five updates
    assert engine(fit(tiny_config(short, tmp_path / "alone"))) == "trace"
    assert engine(resume(tmp_path / "alone", {"train.total_steps": 100})) == "trace"
    with monkeypatch.context() as patch:
        patch.setenv(engines.SUITE_UPDATES, "10")
        assert engine(fit(tiny_config(short, tmp_path / "in_a_suite"))) == "compiled"
    assert engine(resume(tmp_path / "in_a_suite", {"train.total_steps": 64})) == "compiled"


def test_a_callbacks_weight_decay_is_never_compiled_away(tmp_path, uncompiled):
    def set_decay(trainer, module):
        trainer.optimizers[0].param_groups[0]["weight_decay"] = 1.0

    decay = LambdaCallback(on_train_start=set_decay)
    settings = BLIND | {"train.total_steps": 80}
    run = fit(tiny_config(settings | COMPILED, tmp_path / "run"), callbacks=[decay])
    assert record(run.dir)["engine"] == "trace"
    assert_same_weights(weights(run.dir), train(tiny_config(settings), decay).state_dict())


def test_without_a_compiler_a_run_takes_the_trace_and_says_so_once(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setattr(engines, "MIN_TRACED_UPDATES", 0)
    assert record(fit(tiny_config(COMPILED, tmp_path / "run")).dir)["engine"] == "trace"
    assert capsys.readouterr().err.count("no C++ compiler") == 1


@pytest.mark.parametrize(("settings", "engine"), [({}, "trace"), (LIGHT, "eager")])
def test_a_cache_that_cannot_be_written_costs_only_speed(
    tmp_path, monkeypatch, capsys, settings, engine
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    monkeypatch.setattr(engines, "has_compiler", lambda: True)
    assert record(fit(tiny_config(COMPILED | settings, tmp_path / "run")).dir)["engine"] == engine
    assert "Not a directory" in capsys.readouterr().err


def test_a_resume_that_cannot_compile_records_a_warning(tmp_path, monkeypatch, uncompiled):
    fit(tiny_config(COMPILED | {"train.total_steps": 60}, tmp_path / "run"))
    monkeypatch.setattr(recorded_engine, "compiled", Mock(side_effect=OSError("No space left")))
    resume(tmp_path / "run", {"train.total_steps": 80})
    (warning,) = (text for text in record(tmp_path / "run")["warnings"] if "No space" in text)
    assert "rounds otherwise" in warning


def test_a_run_whose_second_build_fails_takes_the_trace_for_good(tmp_path, monkeypatch):
    calls = []

    def compile_only_the_acting(recording):
        if len(recording.examples) > 2:
            raise OSError("No space left")
        return lambda *tensors: calls.append(1) or recording.module(*tensors).detach()

    monkeypatch.setattr(recorded_engine, "compiled", compile_only_the_acting)
    monkeypatch.setattr(engines, "has_compiler", lambda: True)
    monkeypatch.setattr(engines, "MIN_TRACED_UPDATES", 0)
    fit(tiny_config(COMPILED | {"train.total_steps": 100}, tmp_path / "run"))
    assert 0 < len(calls) <= 4  # the steps before the first update
    monkeypatch.setattr(recorded_engine, "compiled", compile_again := Mock())
    assert record(resume(tmp_path / "run", {"train.total_steps": 120}).dir)["engine"] == "trace"
    compile_again.assert_not_called()


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """The packages that a stand-in for the compiler has made, into an empty cache."""
    packages = []

    def build(module, examples):
        with zipfile.ZipFile(package := io.BytesIO(), "w") as archive:
            archive.writestr("kernels", os.urandom(1 << 22))
        packages.append(package.getvalue())
        return packages[-1]

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(torch_private, "compile_ahead_of_time", build)
    return packages


def test_of_runs_side_by_side_one_builds_and_none_sees_half_a_file(builds):
    module = torch.fx.symbolic_trace(torch.nn.ReLU())
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: compiler.built(module, [torch.ones(2)]).read_bytes(), range(4))
    assert list(found) == 4 * builds
    compiler.built(module, [torch.ones(3)])
    assert len(builds) == 2


def test_a_damaged_build_is_made_again(builds):
    module = torch.fx.symbolic_trace(torch.nn.ReLU())
    path = compiler.built(module, [torch.ones(2)])
    path.write_bytes(builds[0][:1000])
    assert compiler.built(module, [torch.ones(2)]).read_bytes() == builds[1]
