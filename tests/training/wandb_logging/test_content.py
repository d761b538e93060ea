"""What a run sends, read back from its offline files or from the server."""

import os
import random
import shutil
import signal

import av
import gymnasium as gym
import numpy as np
import processes
import pytest
import torch
import wandb
from gymnasium.envs.classic_control import CartPoleEnv
from tiny import assert_same_weights, read_lines, weights
from wandb_runs import (
    as_dict,
    at_step,
    flags,
    forbid_wandb,
    offline_history,
    offline_records,
    ours,
    quick_config,
    record_of,
)

from vdqn_lightning import RunError, fit, load_policy
from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.training.wandb import filming

pytestmark = pytest.mark.slow


class GloballyNoisy(CartPoleEnv):
    """Draws from every global generator, also when it is filmed."""

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return (
            observation,
            reward + random.random() + np.random.rand() + torch.rand(1).item(),
            *rest,
        )

    def render(self):
        return np.random.randint(0, 256, (16, 16, 3), np.uint8)


class Unseen(CartPoleEnv):
    def render(self):
        return None


gym.register("wandb/GloballyNoisy-v0", GloballyNoisy, max_episode_steps=50)
gym.register("wandb/Unseen-v0", Unseen, max_episode_steps=50)


def test_the_offline_run_holds_the_config_and_the_lines_of_metrics_jsonl(run_dir):
    settings = {"wandb.mode": "offline", "wandb.group": "g", "wandb.tags": ["a", "b"]}
    config = fit(quick_config(settings, run_dir)).config

    lines = read_lines(run_dir / "metrics.jsonl")
    assert len(lines) == 10
    assert offline_history(run_dir) == lines
    (run,) = offline_records(run_dir, "run")
    assert (run.run_id, run.project) == (record_of(run_dir)["wandb_id"], "vdqn")
    assert (run.display_name, run.run_group, run.tags) == ("run", "g", ["a", "b"])
    assert ours([as_dict(run.config.update)]) == [config.to_flat() | {"run.label": "V-DQN"}]
    axes = {m.glob_name: m.step_metric for m in offline_records(run_dir, "metric") if m.glob_name}
    assert axes == {"*": "agent_steps"}
    assert [end.exit_code for end in offline_records(run_dir, "exit")] == [0]


def test_the_summary_holds_the_best_evaluation_not_the_last(online, run_dir):
    fit(quick_config({"eval.every_steps": 20, "eval.epsilon": 1, "eval.episodes": 1}, run_dir))

    returns = [line["return_mean"] for line in read_lines(run_dir / "evaluations.jsonl")]
    (run,) = online.runs.values()
    assert run.summary["eval/return_best"] == max(returns) > returns[-1]
    assert ours(run.history) == read_lines(run_dir / "metrics.jsonl")
    assert (run.exit_code, run.preempting) == (0, False)


def test_videos_and_the_best_checkpoint_are_logged(run_dir):
    noisy = {"env.id": "wandb/GloballyNoisy-v0"}
    fit(quick_config(noisy | {"wandb.log_video": True, "wandb.log_model": True}, run_dir))

    filmed = [row for row in offline_history(run_dir) if "eval/video.path" in row]
    assert [row["agent_steps"] for row in filmed] == [80, 160, 200]
    (path,) = run_dir.glob(f"wandb/offline-run-*/files/{filmed[0]['eval/video.path']}")
    with av.open(path) as video:
        assert len(list(video.decode())) >= 8  # no episode of CartPole is shorter
    (artifact,) = offline_records(run_dir, "artifact")
    (entry,) = artifact.manifest.contents
    assert (artifact.type, entry.path) == ("model", "best.ckpt")
    best = torch.load(entry.local_path, weights_only=True)
    assert_same_weights(best["state_dict"], weights(run_dir, "best.ckpt"))
    assert load_policy(shutil.copy(entry.local_path, "best.ckpt"))


def test_logging_and_filming_change_nothing_that_is_learned(online, run_dir, tmp_path):
    noisy = {"env.id": "wandb/GloballyNoisy-v0", "wandb.log_video": True}
    fit(quick_config(noisy, run_dir))
    plain = fit(quick_config(noisy | {"wandb.mode": "disabled"}, tmp_path / "plain"))

    assert [len(run.history) for run in online.runs.values()] == [10]
    assert_same_weights(weights(run_dir), weights(plain.dir))


def test_what_cannot_be_logged_costs_one_warning(run_dir, capsys):
    fit(quick_config({"env.id": "wandb/Unseen-v0", "wandb.log_video": True}, run_dir))
    assert capsys.readouterr().err.count("W&B gets no videos") == 1
    assert len(offline_history(run_dir)) == 10

    fit(quick_config({"eval.every_steps": 0, "wandb.log_model": True}, run_dir.with_name("other")))
    assert "has no best checkpoint" in capsys.readouterr().err


def test_a_signal_cuts_a_video_short(run_dir, monkeypatch):
    play = filming.play_evaluation

    def signal_and_play(*arguments, **options):
        signal.raise_signal(signal.SIGTERM)
        return play(*arguments, **options)

    monkeypatch.setattr(filming, "play_evaluation", signal_and_play)
    with pytest.raises(Stopped):
        fit(quick_config({"env.id": "wandb/GloballyNoisy-v0", "wandb.log_video": True}, run_dir))
    assert offline_history(run_dir) == read_lines(run_dir / "metrics.jsonl")


def test_a_home_that_takes_no_files_costs_no_line(run_dir, tmp_path):
    (tmp_path / "file").touch()
    for name in ("HOME", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        os.environ[name] = str(tmp_path / "file" / "home")
    fit(quick_config({"wandb.log_model": True}, run_dir))
    assert offline_history(run_dir) == read_lines(run_dir / "metrics.jsonl")


def test_a_run_whose_folder_is_gone_leaves_no_file_in_its_place(run_dir):
    with at_step(20, lambda: shutil.rmtree(run_dir)), pytest.raises(RunError, match="was deleted"):
        fit(quick_config({}, run_dir))
    assert not run_dir.exists()


def test_users_callbacks_find_the_run(online, run_dir):
    with at_step(20, lambda: wandb.log({"mine": 7})):
        fit(quick_config({}, run_dir))
    (run,) = online.runs.values()
    assert [row["mine"] for row in run.history if "mine" in row] == [7]


@pytest.mark.parametrize(
    ("mode", "variables"), [("disabled", {}), ("auto", {"WANDB_MODE": "disabled"})]
)
def test_disabled_does_not_even_import_wandb(run_dir, mode, variables):
    process = processes.run(
        "fit", *flags(run_dir), f"--wandb.mode={mode}", env=variables, prepare=forbid_wandb
    )

    assert "W&B" not in process.stderr
    assert "wandb_id" not in record_of(run_dir)


def test_only_rank_0_logs(online, run_dir):
    for rank in processes.start_ranks(2, "fit", *flags(run_dir), "--trainer.devices=2"):
        assert rank.wait() == 0, rank.stderr

    assert online.runs.keys() == {record_of(run_dir)["wandb_id"]}
    assert len(list(run_dir.glob("wandb/run-*"))) == 1
    (run,) = online.runs.values()
    assert ours(run.history) == read_lines(run_dir / "metrics.jsonl")
