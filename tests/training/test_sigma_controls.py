"""c's schedule, `explore.target_rate` and `explore.rule` in whole runs."""

import pytest
import torch
from cpu_graphs import use_cpu_graphs
from runs import untimed_metrics
from tiny import BLIND, assert_same_weights, tiny_config, weights
from training import assert_plays_as, train

from vdqn_lightning import InputError, fit, load_config, resume

AHEAD = {"loss.sigma_discount": 0.9, "eval.every_steps": 0}
SCHEDULE = {"explore.c": 0, "explore.c_end": 60}
ADAPTED = {"explore.target_rate": 0.3, "explore.rule": "thompson"}


@pytest.mark.slow
@pytest.mark.parametrize("control", [SCHEDULE, ADAPTED])
def test_an_extended_run_learns_what_an_unbroken_and_watched_one_does(
    tmp_path, monkeypatch, control
):
    monkeypatch.setattr("vdqn_lightning.training.engines.MIN_TRACED_UPDATES", 0)
    fixed = dict.fromkeys(tiny_config(control).schedule_lengths, 120)
    first = {"train.total_steps": 120}
    short = fit(tiny_config(AHEAD | control | fixed | first, tmp_path / "short"))
    resume(short.dir, {"train.total_steps": 200})
    watched = {"trainer.callbacks": ["lightning:Callback"]}
    long = fit(tiny_config(AHEAD | control | fixed | watched, tmp_path / "long"))
    assert_same_weights(weights(short.dir), weights(long.dir))
    logged = [line["explore/c"] for line in untimed_metrics(short.dir)]
    assert logged == [line["explore/c"] for line in untimed_metrics(long.dir)]
    assert len(set(logged)) > 3
    if control is SCHEDULE:
        assert logged == [10, 20, 30, 40, 50, 60, 60, 60, 60, 60]


def test_the_look_ahead_follows_c_in_python_and_in_a_graph(monkeypatch):
    def learned(settings):
        short = {"train.total_steps": 120, "optim.max_grad_norm": None}
        return train(tiny_config(AHEAD | BLIND | short | settings)).state_dict()

    # The actions are random, so c reaches the weights only through the look-ahead.
    assert_same_weights(
        learned(SCHEDULE | {"explore.c_decay_steps": 1}), learned({"explore.c": 60})
    )
    late = {"explore.c": 60, "explore.c_end": 0, "explore.c_decay_steps": 80}
    moving, fixed = learned(late), learned({"explore.c": 60})
    assert not all(map(torch.equal, moving.values(), fixed.values()))
    use_cpu_graphs(monkeypatch)
    assert_same_weights(learned(late | {"trainer.cuda_graphs": True}), moving)


@pytest.mark.parametrize("overlay", ["ddqn", "control"])
@pytest.mark.parametrize("control", [SCHEDULE | {"explore.c_decay_steps": 9}, ADAPTED])
def test_the_baselines_switch_off_every_control(tmp_path, overlay, control):
    (file := tmp_path / "task.yaml").write_text(tiny_config(control).to_yaml())
    assert load_config(file, overlay).explore == load_config(overlay).explore


def test_a_stored_rule_needs_trust_to_train_but_not_to_play(tmp_path):
    settings = {
        "explore.rule": "odd_rules:hopeless",
        "train.total_steps": 48,
        "eval.every_steps": 48,
    }
    run = fit(tiny_config(settings, tmp_path / "run"))
    assert_plays_as(run.dir, run.config, weights(run.dir, "best.ckpt"))
    with pytest.raises(InputError, match=r"explore.rule: odd_rules:hopeless"):
        resume(run.dir, {"train.total_steps": 60})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"explore.c_decay_steps": 10}, "explore.c_decay_steps has no effect"),
        (ADAPTED | {"explore.c_end": 1}, "explore.target_rate and explore.c_end"),
        (ADAPTED | {"explore.c": 0}, "explore.target_rate needs an explore.c"),
        (ADAPTED | BLIND, "reached by explore.epsilon_end"),
        (ADAPTED | {"loss.sigma": "none"}, "through σ: explore.target_rate, explore.rule"),
        ({"explore.rule": "odd_rules:transposed"}, r"explore.rule .* \[n, actions\]"),
        ({"explore.rule": "odd_rules:undefined"}, "explore.rule .* NaN"),
        ({"explore.rule": "math:sqrt"}, r"explore.rule math:sqrt failed.*\(4 given\)"),
    ],
)
def test_a_bad_setting_is_refused_by_name_before_the_run_begins(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        fit(tiny_config(settings, tmp_path / "run"))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("sigma", ["standard_error", "novelty"])
def test_without_a_weight_for_the_bonus_a_fading_sigma_replays_by_the_td_error(sigma):
    settings = {"loss.sigma": sigma, "explore.count_bonus": 1.0, "replay.alpha": 1.0}
    module = train(tiny_config(settings | {"train.total_steps": 44, "log.every_steps": 1000}))
    priorities = module.dataset.replay.sampler.state_dict(44)["priorities"][module.dataset.slots]
    td_error = module.metrics.compute()["value/td_abs_mean"]  # of the only update
    assert priorities.mean() == pytest.approx(td_error, abs=1e-5)
    assert td_error > 0.1
