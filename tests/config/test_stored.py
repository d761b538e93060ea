import pytest

from vdqn_lightning import InputError, load_config
from vdqn_lightning.config import stored


def on(env_id):
    return load_config(overrides={"env.id": env_id, "run.if_exists": "resume"})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Pong", "pong"),
        ("SpaceInvaders", "space_invaders"),
        ("Breakout", "ALE/Breakout-v5"),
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


def test_each_trial_of_a_sweep_finds_its_own_folder_again(monkeypatch):
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep")
    folders = []
    for trial in ("a", "b", "a"):
        monkeypatch.setenv("WANDB_RUN_ID", trial)
        folders.append(stored.folder_for(on("Pong")).path)
    assert folders[0] == folders[2] != folders[1]
