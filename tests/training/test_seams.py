"""Each kind of part that a user may name trains under each algorithm that has a use for it."""

import pytest
from box_envs import SAC
from lightning import Callback
from tiny import has_learned, read_lines, tiny_config, weights

from vdqn_lightning import VDQNModule, fit

SEAMS = {
    "optimizer": {"optim.optimizer": "torch.optim:RMSprop"},
    "sigma": {"loss.sigma": "box_envs:tripled"},
    "rule": {"explore.rule": "box_envs:least_q"},
    "bonus": {"explore.bonus": "learning_parts:Distillation", "explore.count_bonus": 1},
    "torso": {"network.torso": "own_losses:linear_torso"},
    "callback": {"trainer.callbacks": ["lightning:Callback"]},
    "wrapper": {"env.train_wrappers": ["gymnasium.wrappers:RecordEpisodeStatistics"]},
}


@pytest.mark.parametrize("algorithm", [{}, SAC], ids=["dqn", "sac"])
@pytest.mark.parametrize("seam", SEAMS)
def test_it_trains(seam, algorithm, tmp_path):
    brief = {"train.total_steps": 48, "eval.every_steps": 0}
    config = tiny_config(brief | algorithm | SEAMS[seam], tmp_path / "run")
    assert has_learned(VDQNModule(config).state_dict(), weights(fit(config).dir))


class Pruning(Callback):
    """Reads what a hyperparameter search's callback reads, and ends the trial as it would."""

    def __init__(self):
        self.calls = []

    def on_validation_start(self, trainer, module):
        self.calls.append("start")

    def on_validation_epoch_end(self, trainer, module):
        module.log("mine/evaluations", module.current_epoch + 1.0)

    def on_validation_end(self, trainer, module):
        assert not trainer.sanity_checking
        score = trainer.callback_metrics["eval/return_mean"].item()
        self.calls.append((module.current_epoch, score))
        if module.current_epoch == 1:
            raise TimeoutError


def test_validation_hooks_are_called_with_each_evaluations_metrics_once_it_is_logged(tmp_path):
    with pytest.raises(TimeoutError):
        fit(tiny_config(folder=tmp_path / "run"), callbacks=[pruning := Pruning()])
    lines = [line for line in read_lines(tmp_path / "run/metrics.jsonl") if "eval/episodes" in line]
    first, second = (pytest.approx(line["eval/return_mean"]) for line in lines)
    assert pruning.calls == ["start", (0, first), "start", (1, second)]
    assert [line["mine/evaluations"] for line in lines] == [1, 2]
