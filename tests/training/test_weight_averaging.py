"""`eval.average_steps`."""

import pytest
import torch
from box_envs import EVERY_PART as SAC
from lightning import Callback
from tiny import read_lines, tiny_config, weights
from training import train

from vdqn_lightning import fit, load_policy
from vdqn_lightning.rollout.evaluation import opened_envs, play_evaluation

AVERAGED = {"eval.average_steps": 64, "optim.lr": 0.03}


class Samples(Callback):
    """The online weights at each eighth step."""

    def __init__(self):
        self.by_step = {}

    def on_train_batch_end(self, trainer, module, *_):
        if module.clock.steps and module.clock.steps % 8 == 0:
            flat = torch.nn.utils.parameters_to_vector(module.online.parameters())
            self.by_step[module.clock.steps] = flat.detach().clone()


@pytest.mark.parametrize("settings", [{}, SAC], ids=["dqn", "sac"])
def test_the_first_eight_samples_count_alike_and_then_each_takes_an_eighth(settings):
    module = train(tiny_config(settings | AVERAGED), samples := Samples())
    taken = list(samples.by_step.values())
    expected = sum(taken[:8]) / 8
    for sample in taken[8:]:
        expected = 7 / 8 * expected + sample / 8
    found = torch.nn.utils.parameters_to_vector(module.average.parameters())
    assert len(taken) == 25
    torch.testing.assert_close(found, expected)
    assert not torch.allclose(found, taken[-1], atol=1e-3)


def test_a_mean_over_more_steps_than_the_run_has_is_that_of_the_whole_run():
    config = tiny_config(AVERAGED | {"eval.average_steps": 10**9, "train.total_steps": 64})
    module = train(config, samples := Samples())
    found = torch.nn.utils.parameters_to_vector(module.average.parameters())
    torch.testing.assert_close(found, sum(samples.by_step.values()) / 8)


def test_the_best_checkpoint_stores_the_playing_weights_once(tmp_path):
    settings = {"network.hidden_units": 4096, "eval.every_steps": 200}
    run = fit(tiny_config(AVERAGED | settings, tmp_path / "run"))
    last, best = weights(run.dir), weights(run.dir, "best.ckpt")
    assert best.keys() == last.keys()
    assert all(best[key].equal(last[f"average.{key.partition('.')[2]}"]) for key in best)
    one_network = sum(weight.nbytes for weight in best.values()) / 3
    assert (run.dir / "checkpoints/best.ckpt").stat().st_size < 1.1 * one_network


def test_evaluations_and_a_loaded_policy_play_the_mean_and_training_does_not_feel_it(tmp_path):
    config = tiny_config(AVERAGED | {"eval.every_steps": 200, "eval.episodes": 8}, tmp_path / "run")
    run = fit(config)
    saved = weights(run.dir)
    plain = train(tiny_config(AVERAGED | {"eval.average_steps": 0}))
    torch.testing.assert_close(plain.state_dict(), {k: saved[k] for k in plain.state_dict()})

    mean = {k.removeprefix("average."): v for k, v in saved.items() if k.startswith("average.")}
    plain.online.load_state_dict(mean)
    policy, observation = plain.learner.policy(), [0.1, -0.2, 0.03, 0.4]
    assert (load_policy(run.dir).values(observation)[0] == policy.values(observation)[0]).all()
    with opened_envs(config, 1) as envs:
        scores = play_evaluation(policy, envs, config.eval, seed=config.seed, evaluation=1)
    assert read_lines(run.dir / "metrics.jsonl")[-1]["eval/return_mean"] == scores.return_mean
