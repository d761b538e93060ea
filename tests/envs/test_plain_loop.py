"""Under vdqn, an environment does what it does under `gym.make` in a plain loop."""

import copy
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import gymnasium as gym
import numpy as np
import plain_envs
import pytest
from playing import assert_restores_exactly, environment
from tiny import read_lines, tiny_config

from vdqn_lightning import evaluate, fit, load_config, make_env, resume
from vdqn_lightning.envs.factory import evaluation_envs, training_envs
from vdqn_lightning.envs.gym.function import using, with_function
from vdqn_lightning.system.plugins import import_callable

IDS = ["Ring-v0", "RingFined-v0", "UnregisteredRing", "ring_with_second_chance"]
WRAPPERS = [("Repeat", {"counts": [3, 2]}), ("SecondChance", {}), ("FineAtLimit", {})]
COPIES, STEPS = 3, 40


def plain_env(name, arguments, limit, wrappers):
    arguments = copy.deepcopy(arguments)
    if name in gym.registry:
        env = gym.make(name, max_episode_steps=limit, **arguments)
    else:
        env = getattr(plain_envs, name)(**arguments)
        env = gym.wrappers.TimeLimit(env, limit) if limit else env
    for wrapper, init_args in wrappers:
        env = getattr(plain_envs, wrapper)(env, **copy.deepcopy(init_args))
    return env


def plain_loop(env, seed, actions):
    env.reset(seed=seed)
    for action in actions:
        observation, reward, terminated, truncated, _ = env.step(action)
        yield observation, reward, terminated, terminated or truncated
        if terminated or truncated:
            env.reset()


def our_loop(envs, actions):
    envs.reset(range(len(envs)), range(len(envs)))
    for row in actions:
        frames, *rest, episodes = envs.step(row)
        yield list(zip(frames.argmax(1), *rest, strict=True))
        envs.reset([episode.env_index for episode in episodes], [None] * len(episodes))


def listed(wrappers):
    return [{"class_path": f"plain_envs:{name}", "init_args": args} for name, args in wrappers]


def assert_plays_as_the_plain_loop(seed, workers):
    draw = random.Random(seed)
    name, training = draw.choice(IDS), draw.random() < 0.5
    arguments, changed = {"terms": {"pay": draw.randint(2, 5)}}, {}
    if draw.random() < 0.5:
        arguments["goal"] = (draw.randrange(5),)
    if draw.random() < 0.3:
        changed = {"terms": {"pay": 7}}
    limit, eval_limit = (draw.choice([None, 4, 9]) for _ in range(2))
    wrappers, train_wrappers = (draw.choices(WRAPPERS, k=draw.randint(0, n)) for n in (2, 1))
    env = {"id": f"plain_envs:{name}", "kwargs": arguments, "max_episode_steps": limit}
    env |= {"wrappers": listed(wrappers), "train_wrappers": listed(train_wrappers)}
    testing = {"max_episode_steps": eval_limit} | ({"env_kwargs": changed} if changed else {})
    config = load_config(overrides={"env": env, "env.workers": workers, "eval": testing})
    before = config.to_yaml()
    if training:
        recipe = name, arguments, limit, wrappers + train_wrappers
    else:
        recipe = name, arguments | changed, eval_limit or limit, wrappers

    actions = np.random.default_rng(seed).integers(2, size=(STEPS, COPIES))
    with closing((training_envs if training else evaluation_envs)(config, COPIES)) as envs:
        ours = list(zip(*our_loop(envs, actions), strict=True))
    theirs = [tuple(plain_loop(plain_env(*recipe), n, actions[:, n])) for n in range(COPIES)]
    assert ours == theirs, recipe
    assert config.to_yaml() == before


def test_any_wrappers_limits_and_arguments_give_the_plain_loops_steps():
    for seed in range(100):
        assert_plays_as_the_plain_loop(seed, workers=0)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "workers"), [(100, 1), (101, 2), (102, 1)])
def test_workers_give_the_plain_loops_steps(seed, workers):
    assert_plays_as_the_plain_loop(seed, workers)


@pytest.mark.parametrize(("name", "steps", "score"), [("RingFined", 6, -94), ("Ring", 12, 12)])
def test_the_registered_limit_lies_beneath_every_wrapper(name, steps, score):
    wrappers = ["plain_envs:SecondChance"] * (name == "Ring")
    env = environment(f"plain_envs:{name}-v0", {"env.wrappers": wrappers})
    env.reset(0)
    assert [env.step(0).truncated for _ in range(steps)] == [False] * (steps - 1) + [True]
    assert env.episode_return == score


def test_a_time_limit_is_restored_beneath_a_wrapper_that_saves_itself():
    assert_restores_exactly("plain_envs:RingFined-v0", {}, before=4, after=10)


def test_a_tuple_stays_one_and_arguments_stay_whole_through_a_resume(tmp_path):
    arguments = {"terms": {"pay": 7}, "goal": (0,)}
    settings = {"env.id": "plain_envs:Ring-v0", "env.kwargs": arguments, "eval.episodes": 9}
    run = fit(tiny_config(settings | {"train.total_steps": 48}, tmp_path / "run"))
    resumed = resume(run.dir, {"train.total_steps": 80}, trust=True)
    assert resumed.config.env.kwargs == {"terms": {"pay": 7}, "goal": (0,)}
    in_training = read_lines(run.dir / "evaluations.jsonl")[0]["returns"]
    for returns in in_training, evaluate(run.dir, 9, trust=True).returns:
        assert max(returns) > 6 * 7  # The goal has paid.
        assert {(score - 6 * 7) % (9 * 7) for score in returns} == {0}


def test_each_of_a_users_parts_gets_its_own_arguments():
    part = {"class_path": "plain_envs:Ring", "init_args": {"terms": {"pay": 7}}}
    assert [import_callable("a key", part)().pay for _ in range(2)] == [7, 7]


def test_draws_from_an_environments_spaces_follow_its_seed_and_are_restored():
    envs = [environment("plain_envs:Dice") for _ in range(3)]
    for env, seed in zip(envs, (1, 1, 2), strict=True):
        env.reset(seed)
    rewards = np.array([[env.step(0).reward for env in envs] for _ in range(8)]).T.tolist()
    assert rewards[0] == rewards[1] != rewards[2]
    assert len(set(rewards[0])) > 1
    assert_restores_exactly("plain_envs:Dice", {"env.max_episode_steps": 5}, before=3, after=4)


def test_a_space_that_the_environment_seeds_gives_the_plain_loops_draws():
    ours, plain = environment("plain_envs:SeededDice"), plain_envs.SeededDice()
    plain.reset(seed=3)
    expected = [plain.step(0)[1] for _ in range(5)]
    ours.reset(3)
    assert [ours.step(0).reward for _ in range(5)] == expected


def test_each_thread_gets_the_environment_of_its_own_function():
    both_inside = threading.Barrier(2, timeout=30)

    def first_reward(level):
        def make():
            return plain_envs.Level(level)

        config = with_function(load_config(), make)
        with using(make, config.env.id):
            both_inside.wait()
            env = make_env(config)
            both_inside.wait()
        env.reset()
        return env.step(0)[1]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(first_reward, [1, 2])) == [1, 2]
