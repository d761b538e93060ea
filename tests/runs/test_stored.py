import pytest

from vdqn_lightning import Config, InputError, load_config
from vdqn_lightning.config import with_overrides
from vdqn_lightning.config.section import keys
from vdqn_lightning.runs import stored
from vdqn_lightning.runs.folder import RunFolder


def on(env_id):
    return load_config(overrides={"env.id": env_id, "run.if_exists": "resume"})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Pong", "pong"),
        ("SpaceInvaders", "space_invaders"),
        ("Breakout", "BreakoutNoFrameskip-v4"),
        ("CartPole-v1", "cartpole-v1"),
    ],
)
def test_another_spelling_of_the_environment_continues_the_same_run(first, second):
    assert stored.folder_for(on(first)).path == stored.folder_for(on(second)).path
    assert stored.continued(stored.resolved(on(first)), on(second)).env.id == second


@pytest.mark.parametrize(
    ("first", "second"),
    [("Pong", "Breakout"), ("CartPole-v1", "CartPole-v0"), ("Pong", "mine:Pong-v0")],
)
def test_another_environment_is_another_run(first, second):
    assert stored.folder_for(on(first)).path != stored.folder_for(on(second)).path
    with pytest.raises(InputError, match=r"cannot change env\.id"):
        stored.continued(stored.resolved(on(first)), on(second))


@pytest.mark.parametrize("walls", [{(1, 2): 3}, {1: 2, "other": 3}])
def test_arguments_whose_keys_json_refuses_still_find_their_folder(walls):
    def folder(walls):
        return stored.folder_for(with_overrides(on("Maze-v0"), {"env.kwargs.walls": walls})).path

    assert folder(walls) == folder(dict(reversed(walls.items()))) != folder(walls | {(0, 0): 1})


def test_an_id_that_means_sticky_actions_is_another_run_unless_they_are_turned_off():
    plain, sticky = stored.resolved(on("Breakout")), on("ALE/Breakout-v5")
    with pytest.raises(InputError, match=r"sticky_prob \(from 0.0 to 0.25\)"):
        stored.continued(plain, sticky)
    turned_off = with_overrides(sticky, {"env.atari.sticky_prob": 0})
    assert stored.folder_for(turned_off).path == stored.folder_for(on("Breakout")).path
    assert stored.continued(plain, turned_off).env.id == "ALE/Breakout-v5"


def test_each_trial_of_a_sweep_finds_its_own_folder_again(monkeypatch):
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep")
    folders = []
    for trial in ("a", "b", "a"):
        monkeypatch.setenv("WANDB_RUN_ID", trial)
        folders.append(stored.folder_for(on("Pong")).path)
    assert folders[0] == folders[2] != folders[1]


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"trainer.devices": 2}, r"cannot change trainer\.devices \(from 1 to 2\)\."),
        ({"replay.capacity": 8}, r"cannot change replay\.capacity"),
        ({"optim.max_grad_norm": None}, r"cannot change optim\.max_grad_norm"),
        ({"train.total_steps": 8}, r"exceeds train\.total_steps"),
    ],
)
def test_a_forbidden_change_is_named_before_the_contradiction_it_causes(tmp_path, overrides, cause):
    folder, config = RunFolder(tmp_path), stored.resolved(on("Pong"))
    folder.config.write_text(config.to_yaml())
    assert stored.plan_resume(folder, overrides={"env.count": None}).config == config
    with pytest.raises(InputError, match=cause):
        stored.plan_resume(folder, overrides=overrides)


@pytest.mark.parametrize(
    ("overrides", "count"),
    [
        ({}, 8),
        ({"eval.steps": 5_000}, 1),
        ({"eval.episodes": 3}, 3),
        ({"eval.env_count": 20}, 20),
        ({"env.id": "CartPole-v1"}, 1),
        ({"trainer.devices": 4}, 12),
    ],
)
def test_a_long_atari_evaluation_plays_several_episodes_at_once(overrides, count):
    assert stored.resolved(load_config(overrides=overrides)).eval.env_count == count


def test_a_resume_cannot_name_another_folder(tmp_path):
    folder = RunFolder(tmp_path / "moved")
    folder.path.mkdir()
    folder.config.write_text(load_config(overrides={"run.name": "first"}).to_yaml())
    for same in ({"run.name": "first"}, {"run.root": str(tmp_path), "run.name": "moved"}):
        assert stored.plan_resume(folder, overrides=same).config.run.name == same["run.name"]
    for other in ({"run.name": "branch"}, {"run.root": "elsewhere"}):
        with pytest.raises(InputError, match="copy that folder"):
            stored.plan_resume(folder, overrides=other)


def test_the_number_of_workers_is_no_part_of_a_run():
    many = with_overrides(on("Pong"), {"env.workers": 3})
    assert stored.folder_for(many).path == stored.folder_for(on("Pong")).path
    assert stored.continued(stored.resolved(on("Pong")), many).env.workers == 3


def test_a_folder_that_changes_between_the_plan_and_the_lock_is_refused(tmp_path):
    config = with_overrides(on("Pong"), {"run.root": tmp_path})
    new = stored.plan_fit(config)
    new.require_unchanged()
    new.folder.path.mkdir()
    new.folder.config.write_text(new.config.to_yaml())
    with pytest.raises(InputError, match="already holds a run"):
        new.require_unchanged()

    again = stored.plan_fit(config)
    again.require_unchanged()
    new.folder.config.write_text(with_overrides(new.config, {"train.total_steps": "60M"}).to_yaml())
    with pytest.raises(InputError, match="has just changed"):
        again.require_unchanged()


@pytest.mark.parametrize(
    "key", [name for name, key in keys(Config).items() if "module:" in f"{key.allowed}{key.help}"]
)
def test_each_key_that_is_documented_to_name_code_needs_trust(tmp_path, key):
    folder = RunFolder(tmp_path)
    settings = {key: "absent:Part", "explore.count_bonus": 1}
    folder.config.write_text(load_config(overrides=settings).to_yaml())
    with pytest.raises(InputError, match=f"names code to import .{key}: absent:Part."):
        stored.plan_resume(folder)
    assert stored.plan_resume(folder, trust=True) == stored.plan_resume(folder, (), settings)
