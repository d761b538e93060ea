import json
import shutil
from pathlib import Path

import pytest
from processes import finish, start_ranks
from runs import command, untimed_metrics
from tiny import tiny_config

from vdqn_lightning import InputError, RunError, fit, resume
from vdqn_lightning.runs import migrations, serialization

DATA = Path(__file__).parents[1] / "data"
FIRST = "explore/first_success_step"
SCRIPTED = {
    "env.id": "scripted:Scripted",
    "train.total_steps": 60,
    "eval.every_steps": 60,
    "eval.episodes": 8,
    "eval.env_count": 1,
    "log.info_keys": ["episode_number", "unset", "absent"],
}


def lines(folder, settings):
    return untimed_metrics(fit(tiny_config(SCRIPTED | settings, folder)).dir)


def column(lines, name):
    return [line.get(name) for line in lines]


def test_success_and_chosen_info_are_those_of_the_script_across_a_resume(tmp_path):
    lines(tmp_path / "run", {"train.total_steps": 40})
    logged = untimed_metrics(resume(tmp_path / "run", {"train.total_steps": 60}, trust=True).dir)
    assert column(logged, FIRST) == [None, 35, 35]
    assert column(logged, "train/recent_success_rate") == [0, 2 / 4, 1]
    assert column(logged, "train/episode_number") == [2.5, 6.5, 10.5]
    assert (logged[-1]["eval/success_rate"], logged[-1]["eval/episode_number"]) == (2 / 8, 4.5)
    assert [name for name in logged[-1] if name.endswith(("unset", "absent"))] == []
    warned = " ".join(json.loads((tmp_path / "run/run.json").read_text())["warnings"])
    assert ("names absent" in warned, "names episode_number" in warned) == (True, False)


def test_an_episode_that_is_silent_where_others_succeed_has_failed(tmp_path):
    last = lines(tmp_path / "run", {"env.kwargs.reports": "only_success"})[-1]
    assert (last["train/success_rate"], last["eval/success_rate"]) == (6 / 12, 2 / 8)


def test_without_is_success_the_first_positive_reward_beneath_the_shaping_counts(tmp_path):
    settings = {"env.kwargs.reports": "never", "env.train_wrappers": ["scripted:Shaped"]}
    logged = lines(tmp_path / "run", settings | {"env.count": 2})
    assert column(logged, FIRST) == [None, 24, 24]
    assert [name for name in logged[-1] if "success_rate" in name] == []


@pytest.mark.slow
def test_ranks_pool_their_episodes_and_states_and_the_earliest_success_is_the_first(tmp_path):
    settings = {
        "trainer.devices": 2,
        "eval.env_count": 2,
        "eval.episodes": 14,
        "log.coverage": True,
    }
    finish(start_ranks(2, *command(tmp_path / "run", SCRIPTED | settings)))
    last = untimed_metrics(tmp_path / "run")[-1]
    assert (last[FIRST], last["train/recent_success_rate"]) == (60, 1 / 4)
    assert last["eval/success_rate"] == 8 / 14  # Its episodes come in order, so rank 0 plays all.
    assert last["explore/distinct_states"] == 2 * (6 * 6 + 1)


def test_an_older_run_that_has_been_rewarded_reports_no_first_success(tmp_path):
    run = resume(shutil.copytree(DATA / "run_v2_hashed", tmp_path / "run"))
    assert set(column(untimed_metrics(run.dir), FIRST)) == {None}


@pytest.mark.parametrize(("successes", "first"), [(0, float("inf")), (1, 0)])
def test_an_older_run_can_still_have_its_first_success_only_if_it_had_none(successes, first):
    content = serialization.read(DATA / "run_v1_counts/checkpoints/last.ckpt")
    (metrics,) = content["vdqn"]["metrics"]
    metrics["whole_run"]["train/success_rate"][0] = successes
    migrations.checkpoint(content)
    assert metrics["first_steps"][0] == first


def test_success_at_any_step_counts_and_a_dictionary_gives_a_metric_for_each_number(tmp_path):
    settings = {"env.id": "plain_envs:Trophies", "log.info_keys": ["won", "huge"]}
    lines(tmp_path / "run", settings | {"train.total_steps": 42})  # It stops after a success.
    last = untimed_metrics(resume(tmp_path / "run", {"train.total_steps": 64}, trust=True).dir)[-1]
    assert last["train/success_rate"] == 8 / 16
    expected = {"success_rate": 1 / 2, "won/cup": 1 / 2, "won/medals/gold": 3, "huge": 1e308}
    assert {name: last[f"eval/{name}"] for name in expected} == expected
    assert (last["train/won/medals/gold"], "train/won/motto" in last) == (3, False)


def test_an_entry_that_is_no_number_is_named(tmp_path):
    with pytest.raises(RunError, match=r"info\['name'\] is 'text', not one number"):
        lines(tmp_path / "run", {"log.info_keys": ["name"]})


def test_an_entry_cannot_take_the_name_of_a_metric():
    with pytest.raises(InputError, match=r"log\.info_keys.*return_mean"):
        tiny_config({"log.info_keys": ["return_mean"]})
