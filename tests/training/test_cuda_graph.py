"""Each test with `device` runs on a real GPU, and on a CPU that keeps the rules of graphs."""

import gc
import weakref

import numpy as np
import pytest
import torch
from box_envs import SAC
from cpu_graphs import DEVICES, CpuGraphs, use_cpu_graphs
from faults import TRIPPED
from lightning import Callback
from lightning.pytorch.callbacks import LambdaCallback
from runs import assert_same_run, record
from tiny import assert_same_weights, tiny_config, weights
from training import train

from vdqn_lightning import RunError, fit, resume
from vdqn_lightning.accel.cuda import WARM_UP_CALLS, Cuda, Graph
from vdqn_lightning.accel.eager_engine import EagerEngine
from vdqn_lightning.accel.graph_engine import GraphEngine
from vdqn_lightning.core.errors import Stopped

GRAPHS, EAGER = {"trainer.cuda_graphs": True}, {"trainer.cuda_graphs": False}
LAG_UPDATES = GraphEngine.lag_updates
ALL_PARTS = {
    "env.id": "vdqn/Catch-v0",
    "network": {"quantiles": 3, "heads": 2, "prior_scale": 1.0},
    "loss.sigma_discount": 0.5,
    "explore.count_bonus": 0.1,
    "train.shift_pixels": 2,
}
BF16 = {"trainer.precision": "bf16", "env.count": 8}
NOISY = {"network.noisy": True, "loss.sigma_discount": 0.5, "explore.c_end": 2}
OWN_LOSS = {"loss.sigma": "own_losses:upside", "loss.target": "own_losses:soft_target"}
RMSPROP = {"optim.optimizer": "torch.optim:RMSprop"}
# Six updates a step: more than are drawn together, and more than the lag.
CROWD = {"env.count": 3, "train.update_every_steps": 0.5, "train.total_steps": 102}
BREAKOUT = {"env.id": "Breakout", "env.count": 8, "env.workers": 2, "loss.n_step": 2}
BREAKOUT |= {"eval.max_episode_steps": 20, "train.batch_size": 32, "network.hidden_units": 512}


@pytest.fixture(params=DEVICES)
def device(request, monkeypatch):
    if request.param == "cpu":
        use_cpu_graphs(monkeypatch)
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    return request.param


@pytest.mark.parametrize("settings", [{}, BF16, ALL_PARTS, NOISY, OWN_LOSS, SAC | CROWD])
def test_replayed_kernels_learn_what_eager_updates_learn_in_the_same_order(
    device, settings, monkeypatch
):
    for name in ("acts_ahead", "batches_per_draw", "lag_updates"):
        monkeypatch.setattr(EagerEngine, name, getattr(GraphEngine, name))
    common = {"train.total_steps": 120, "optim.max_grad_norm": 1.0, "optim.lr_end": 0} | settings
    engines = []
    note = LambdaCallback(on_train_end=lambda _, module: engines.append(module.engine.name))
    graphed, plain = (
        train(tiny_config(common | choice), note, accelerator=device) for choice in (GRAPHS, EAGER)
    )
    assert engines == ["graph", "eager"]
    assert_same_weights(graphed.state_dict(), plain.state_dict())
    assert graphed.trainer.global_step == plain.trainer.global_step >= 20
    assert graphed.engine.name == "eager"  # The graphs are freed.


@pytest.mark.parametrize(
    ("settings", "engine"),
    [({}, "graph"), (NOISY, "graph"), (EAGER, "eager"), (OWN_LOSS, "eager"), (RMSPROP, "eager")],
)
def test_graphs_are_the_default_unless_users_code_is_in_the_update(
    device, settings, engine, tmp_path, capsys
):
    short = {"trainer.accelerator": device, "train.total_steps": 64}
    assert record(fit(tiny_config(settings | short, tmp_path / "run")).dir)["engine"] == engine
    assert ("set trainer.cuda_graphs to true" in capsys.readouterr().err) == (settings is OWN_LOSS)


def test_in_bf16_the_target_computes_with_the_weights_of_its_latest_sync(device):
    def compare(trainer, module):
        x = torch.ones(1, 4, device=module.device)
        same.append(module.target(x).q.equal(module.online(x).q))

    same, settings = [], {"train.target_sync_every_steps": 80, "train.total_steps": 176}
    note = LambdaCallback(on_train_epoch_end=compare)
    train(tiny_config(GRAPHS | BF16 | settings), note, accelerator=device)
    assert same == [True, True, False]


def test_actions_come_from_the_weights_before_the_last_steps_updates(device):
    class Watch(Callback):
        def on_train_start(self, trainer, module):
            self.expected, self.taken = [], []
            add = module.dataset.replay.add
            module.dataset.replay.add = lambda *step: (self.taken.extend(step[0]), add(*step))

        def on_train_batch_start(self, trainer, module, batch, index):
            if batch and module.clock.updates_owed:  # the first of the step's two
                seen = np.stack([env.observation for env in module.dataset.actor.envs])
                q, sigma = module.online.predict(seen, with_value=False)
                self.expected += (q + 5 * sigma)[:, 0].argmax(1).tolist()

    settings = {"env.count": 8, "optim.lr": 0.03, "explore.c": 5, "eval.every_steps": 0}
    train(tiny_config(GRAPHS | settings), watch := Watch(), accelerator=device)
    assert watch.taken[48:] == watch.expected[:-8]
    assert len(set(watch.expected)) == 2


def test_priorities_come_back_in_order_and_equally_late_across_a_checkpoint(device, tmp_path):
    class Watch(Callback):
        def on_train_start(self, trainer, module):
            self.sent, self.back, self.lags = [], [], []
            module.dataset.replay.sampler.update = lambda slots, _: self.back.append(list(slots))

        def on_train_batch_end(self, trainer, module, outputs, batch, index):
            self.sent += [module.dataset.slots.tolist()] if batch else []
            if batch and len(self.sent) == 8:
                trainer.save_checkpoint(tmp_path / "a.ckpt")
                self.held = [list(slots) for slots, _ in module.dataset.held_priorities]
            self.lags += [len(self.sent) - len(self.back)] if batch else []

    train(tiny_config(GRAPHS | {"train.total_steps": 84}), watch := Watch(), accelerator=device)
    assert watch.lags == [1, 2, 3, *[LAG_UPDATES] * 8]
    assert watch.back == watch.sent[:-LAG_UPDATES]
    assert watch.held == watch.sent[8 - LAG_UPDATES : 8]


def test_a_nan_reaches_neither_the_replay_nor_a_checkpoint(device, tmp_path):
    class Poison(Callback):
        def on_train_batch_start(self, trainer, module, batch, index):
            self.module = module
            if module.clock.updates == 8:
                batch.reward[0] = float("nan")

        def on_train_batch_end(self, trainer, module, *_):
            if module.clock.updates == 8:
                trainer.save_checkpoint(tmp_path / "a.ckpt")

    with pytest.raises(RunError, match="diverged"):
        train(tiny_config(GRAPHS), poison := Poison(), accelerator=device)
    assert not (tmp_path / "a.ckpt").exists()
    priorities = poison.module.dataset.replay.sampler.state_dict(128)["priorities"]
    assert np.isfinite(priorities).all()


def assert_stops_change_nothing(settings, folder, monkeypatch):
    settings = settings | TRIPPED | {"run.if_exists": "resume"}
    fit(tiny_config(settings, folder / "unbroken"))
    for cue in ("batch 10", "batch 53", "evaluation 80", "batch 93"):
        monkeypatch.setenv("FAULT", f"SIGTERM {cue}")
        with pytest.raises(Stopped):
            fit(tiny_config(settings, folder / "broken"))
    monkeypatch.delenv("FAULT")
    assert_same_run(fit(tiny_config(settings, folder / "broken")).dir, folder / "unbroken")


def test_stopped_run_equals_an_unbroken_one(device, tmp_path, monkeypatch):
    settings = GRAPHS | CROWD | {"trainer.accelerator": device}
    assert_stops_change_nothing(settings, tmp_path, monkeypatch)


@pytest.mark.gpu
@pytest.mark.parametrize("graphs", [True, False])
def test_stopped_atari_run_equals_an_unbroken_one(graphs, tmp_path, monkeypatch):
    settings = BREAKOUT | {"trainer.accelerator": "cuda", "trainer.cuda_graphs": graphs}
    assert_stops_change_nothing(settings, tmp_path, monkeypatch)


def test_neither_periods_nor_callbacks_nor_a_small_device_change_a_run(
    device, tmp_path, monkeypatch
):
    def learned(name, overrides):
        settings = GRAPHS | CROWD | {"trainer.accelerator": device} | overrides
        return weights(fit(tiny_config(settings, tmp_path / name)).dir)

    usual = learned("usual", {})
    quiet = {"eval.every_steps": 0, "checkpoint.every_steps": 0, "log.every_steps": 1000}
    assert_same_weights(learned("quiet", quiet), usual)
    assert_same_weights(learned("watched", TRIPPED), usual)
    for kind in (Cuda, CpuGraphs):
        monkeypatch.setattr(kind, "free_bytes", lambda _: 0)
    assert_same_weights(learned("small", {}), usual)


def test_a_run_with_graphs_goes_on_without_them(device, tmp_path, monkeypatch):
    folder = fit(tiny_config(GRAPHS | {"trainer.accelerator": device}, tmp_path / "run")).dir
    monkeypatch.undo()
    resume(folder, {"trainer.accelerator": "cpu", "train.total_steps": 240})
    assert record(folder)["agent_steps"] == 240
    state = torch.load(next(folder.rglob("state.pt")), weights_only=True)["dataset"]
    assert (state["held_priorities"], state["actor"]["ahead"]) == ([], None)


def test_without_cuda_the_key_only_warns(capsys):
    assert train(tiny_config(GRAPHS)).clock.updates == 40
    assert "cuda_graphs has no effect" in capsys.readouterr().err


def test_an_earlier_runs_graph_is_collected_before_a_capture():
    class Recorder(CpuGraphs):
        def capture(self, work):
            assert earlier() is None
            return work

    gc.disable()
    try:
        cycle = CpuGraphs()
        cycle.itself, earlier = cycle, weakref.ref(cycle)
        del cycle
        graph = Graph(Recorder(), lambda: torch.ones(1))
        assert [graph.launch()() for _ in range(WARM_UP_CALLS + 1)][-1] == 1
    finally:
        gc.enable()
