"""The public parts, under a user's own Trainer."""

import csv

import pytest
import torch
from lightning import Callback
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from tiny import assert_same_weights, tiny_config, weights
from torch.utils.data import DataLoader
from training import assert_plays_as, plain_trainer, train
from updates import step_inputs

from vdqn_lightning import (
    EpsilonWarmup,
    ExperienceDataset,
    FrozenEvaluation,
    TargetSync,
    VDQNModule,
    fit,
)


@pytest.fixture(scope="module")
def reference():
    return train(tiny_config()).state_dict()


def test_early_stopping_counts_evaluations():
    stopping = EarlyStopping("eval/return_mean", mode="max", min_delta=1000, patience=2)
    module = train(tiny_config({"train.total_steps": 10_000}), stopping)
    assert module.clock.steps == 3 * 80


def test_model_checkpoint_keeps_the_best_evaluation_as_a_playable_file(tmp_path):
    best = ModelCheckpoint(tmp_path, monitor="eval/return_mean", mode="max")
    evaluation = FrozenEvaluation(every_steps=50)
    train(tiny_config(), best, evaluation, enable_checkpointing=True)
    assert evaluation.count == 4
    assert best.best_model_score.item() == pytest.approx(evaluation.latest["eval/return_best"])
    assert_plays_as(
        best.best_model_path, tiny_config(), torch.load(best.best_model_path)["state_dict"]
    )


def test_a_plain_trainer_learns_what_fit_learns(tmp_path, reference):
    assert_same_weights(weights(fit(tiny_config(folder=tmp_path / "run")).dir), reference)


def test_the_dataset_works_in_a_data_loader(reference):
    module = VDQNModule(tiny_config())
    dataset = ExperienceDataset(module.config, module.online)
    plain_trainer().fit(module, DataLoader(dataset, batch_size=None))
    assert_same_weights(module.state_dict(), reference)


def test_evaluation_and_logging_do_not_change_what_is_learned(reference):
    module = train(tiny_config({"eval.every_steps": 0, "log.every_steps": 7}))
    assert_same_weights(module.state_dict(), reference)


def test_a_users_logger_gets_the_metrics_on_the_agent_step_axis(tmp_path):
    logger = CSVLogger(tmp_path, name="", version="")
    train(tiny_config(), EpsilonWarmup(1.0, 0.5, 100), logger=logger)
    with (tmp_path / "metrics.csv").open() as file:
        epsilons = {int(row["step"]): float(row["explore/epsilon"]) for row in csv.DictReader(file)}
    assert epsilons == pytest.approx({s: max(1 - s / 200, 0.5) for s in range(20, 201, 20)})


class Syncs(TargetSync):
    def __init__(self):
        super().__init__()
        self.steps = []

    def fire(self):
        target, online = self.module.target.state_dict(), self.module.online.state_dict()
        assert not all(map(torch.equal, target.values(), online.values()))
        super().fire()
        assert_same_weights(target, online)
        self.steps.append(self.module.clock.steps)


@pytest.mark.parametrize(
    ("count", "update_every", "steps"),
    [(1, 7, [100, 200, 300]), (16, 4, [112, 208, 304]), (1, 2.5, [100, 200, 300])],
)
def test_target_sync_keeps_to_the_clock(count, update_every, steps):
    settings = {"env.count": count, "train.update_every_steps": update_every}
    schedule = {"train.total_steps": 304, "train.prefill_steps": 32, "eval.every_steps": 0}
    config = tiny_config(settings | schedule | {"train.target_sync_every_steps": 100})
    module = train(config, syncs := Syncs())
    assert syncs.steps == steps
    assert module.clock.updates == module.trainer.global_step == (304 - 32) // update_every


def test_new_priorities_come_back_from_the_loss():
    class Check(Callback):
        checked = 0

        def on_train_batch_start(self, trainer, module, batch, index):
            if batch:
                self.expected = module.learner.loss(batch, step_inputs()).priority.double()

        def on_train_batch_end(self, trainer, module, outputs, batch, index):
            if batch:
                stored = module.dataset.replay.sampler.state_dict(128)["priorities"]
                assert stored[module.dataset.slots] == pytest.approx((self.expected + 1e-6) ** 0.6)
                self.checked += 1

    train(tiny_config(), check := Check())
    assert check.checked == 40


def test_every_period_within_one_step_of_all_environments_has_its_sync():
    class Counted(TargetSync):
        def fire(self):
            after_updates.append(self.module.clock.updates)

    after_updates = []
    settings = {"env.count": 40, "train.total_steps": 120, "train.update_every_steps": 2}
    train(tiny_config(settings | {"eval.every_steps": 0}), Counted(every_steps=4))
    assert after_updates == [0] * 10 + list(range(2, 41, 2))  # as with one environment
