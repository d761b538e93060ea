import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation
from playing import assert_restores_exactly, environment, random_actions, random_play, trace
from tiny import tiny_config

from vdqn_lightning import InputError, load_config
from vdqn_lightning.core.games import reference_scores
from vdqn_lightning.envs.atari import emulator as atari
from vdqn_lightning.runs.stored import resolved

NO_FIRE = {"env.atari.fire_on_reset": False}


def emulator_frames(env):
    return env.simulator._ale.getEpisodeFrameNumber()


@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("Pong", "pong"),
        ("pong", "pong"),
        ("ALE/Pong-v5", "pong"),
        ("ale_py:ALE/Pong-v5", "pong"),
        ("PongNoFrameskip-v4", "pong"),
        ("space_invaders", "space_invaders"),
        ("SpaceInvaders", "space_invaders"),
    ],
)
def test_every_spelling_is_the_game_at_four_frames_a_step(name, game):
    env = environment(name, {"env.atari.noop_max": 0, "env.atari.sticky_prob": 0})
    assert env.spec.game == game
    traces = []
    for seed in (0, 1):
        env.reset(seed)
        start = emulator_frames(env)
        traces.append(trace(env, random_actions(env, 50)))
        assert emulator_frames(env) - start == 4 * 50
    assert traces[0] == traces[1]


@pytest.mark.parametrize("name", ["Pong", "ALE/Pong-v5", "Pong-v0", "PongNoFrameskip-v4"])
def test_an_id_is_as_sticky_as_ale_py_registers_it(name):
    chance = gym.spec(name).kwargs["repeat_action_probability"] if "-v" in name else 0
    ours, told = environment(name), environment("Pong", {"env.atari.sticky_prob": chance})
    ours.reset(0), told.reset(0)
    actions = random_actions(ours, 40)
    assert trace(ours, actions) == trace(told, actions)
    config = resolved(load_config(overrides={"env.id": name}))
    assert config.env.atari.sticky_prob == chance


def test_all_57_games_have_a_rom():
    assert len(reference_scores("noop")) == 57
    assert reference_scores("noop").keys() <= atari.games().keys()


@pytest.mark.parametrize(
    ("game", "frame_skip", "kwargs", "steps"),
    [
        ("Breakout", 4, {}, 350),
        ("SpaceInvaders", 3, {"mode": 2, "difficulty": 1, "full_action_space": True}, 150),
        ("Qbert", 4, {}, 100),
        ("Pong", 1, {}, 100),
    ],
)
def test_frames_rewards_and_ends_equal_gymnasiums(game, frame_skip, kwargs, steps):
    ours = environment(game, NO_FIRE | {"env.atari.frame_skip": frame_skip, "env.kwargs": kwargs})
    raw = gym.make(f"ALE/{game}-v5", frameskip=1, repeat_action_probability=0, **kwargs)
    theirs = FrameStackObservation(AtariPreprocessing(raw, frame_skip=frame_skip), 4)
    assert ours.spec.actions == theirs.action_space.n
    ours.reset(7)
    np.testing.assert_array_equal(ours.observation, theirs.reset(seed=7)[0])
    games = 0
    for action in random_actions(ours, steps):
        step = ours.step(action)
        observation, reward, terminated, *_ = theirs.step(action)
        assert np.array_equal(ours.observation, observation)
        assert (step.reward, step.terminated) == (reward, terminated)
        if terminated:
            games += 1
            ours.reset()
            assert np.array_equal(ours.observation, theirs.reset()[0])
    assert games or game != "Breakout"


def test_sticky_actions_repeat_the_previous_frames_action_at_the_set_rate():
    env = environment("Pong", {"env.atari.sticky_prob": 0.25, "env.atari.frame_skip": 1})
    env.reset(0)
    held, repeats = env.simulator.state_dict()["held"], 0
    for _ in range(1000):
        env.step(0 if held else 1)  # whichever of NOOP and FIRE is not held
        before, held = held, env.simulator.state_dict()["held"]
        repeats += held == before
    assert repeats / 1000 == pytest.approx(0.25, abs=0.04)


@pytest.mark.slow
def test_a_lost_life_ends_the_return_while_the_game_and_its_score_go_on():
    config = tiny_config({"env.id": "SpaceInvaders", "replay.capacity": 1000})
    actor, stored = random_play(config, 900)
    tally = actor.take_tally()
    length, score = tally.lengths[0], tally.returns[0]

    ends = np.flatnonzero(stored.discount[:length] == 0)
    assert len(ends) == 3  # its lives
    assert ends[-1] == length - 1
    assert stored.next_observation[ends[0]].equal(stored.observation[ends[0] + 1])
    assert set(stored.reward.tolist()) == {0, 1}
    # Each invader is worth at least 5 points.
    assert score >= 5 * stored.reward[:length].sum() > 5 * stored.reward[ends[1] : length].sum()


@pytest.mark.parametrize("signal", [True, False])
def test_fire_is_pressed_for_an_agent_that_never_serves(signal):
    env = environment("Breakout", {"env.atari.terminal_on_life_loss": signal})
    env.reset(0)
    steps = [env.step(0)]
    while not steps[-1].terminated and len(steps) < 500:
        steps.append(env.step(0))
    assert steps[-1].terminated
    assert sum(step.life_lost for step in steps) == (5 if signal else 0)


def test_without_fire_breakout_waits_until_the_time_limit():
    env = environment("Breakout", NO_FIRE | {"env.max_episode_steps": 60})
    env.reset(0)
    steps = [env.step(0) for _ in range(60)]
    assert [step.truncated for step in steps] == [False] * 59 + [True]
    assert not any(step.life_lost or step.terminated for step in steps)


@pytest.mark.parametrize(
    ("game", "overrides"),
    [
        ("Qbert", {}),
        ("Qbert", {"env.atari.sticky_prob": 0.25}),
        ("Breakout", {"env.atari.sticky_prob": 0.9}),
        ("Seaquest", {"env.atari.sticky_prob": 0.25}),
        ("SpaceInvaders", {"env.kwargs.mode": 2, "env.atari.frame_skip": 1}),
    ],
)
def test_a_game_restores_exactly_into_a_new_emulator(game, overrides):
    assert_restores_exactly(game, overrides | {"env.max_episode_steps": 150}, before=80, after=90)


@pytest.mark.parametrize("game", ["Qbert", "Pong"])
def test_a_seeded_game_does_not_depend_on_the_games_before_it(game):
    env = environment(game, {"env.atari.sticky_prob": 0.25})
    traces = []
    for seed in (3, 4, 3):
        env.reset(seed)
        traces.append(trace(env, random_actions(env, 60)))
    assert traces[0] == traces[2] != traces[1]


@pytest.mark.parametrize(
    ("kwargs", "cause"),
    [
        ({"frameskip": 2}, "the keys of env.atari"),
        ({"dificulty": 1}, "dificulty cannot be 1.*'difficulty'"),
        ({"mode": 99}, r"mode cannot be 99: pong takes.*'mode': \[0, 1\]"),
        ({"full_action_space": "maybe"}, r"'full_action_space': \[False, True\]"),
    ],
)
def test_a_bad_option_is_refused(kwargs, cause):
    with pytest.raises(InputError, match=cause):
        environment("Pong", {"env.kwargs": kwargs})
