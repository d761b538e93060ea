"""From a config to environments, and how many workers step them."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import Any

import gymnasium as gym

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.core.games import game_key
from vdqn_lightning.core.spec import EnvSpec, describe_change
from vdqn_lightning.envs.atari.emulator import Atari, games
from vdqn_lightning.envs.batch import EnvBatch
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.envs.gym.making import Recipe
from vdqn_lightning.envs.workers import Worker, make_all
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.devices import choose_accelerator
from vdqn_lightning.system.messages import say, warn

Maker = Callable[[int, bool], Any]  # makes a simulator, given its number and whether it renders


def training_env(config: Config) -> Environment:
    """In this process, whatever `env.workers` says."""
    return Environment(_maker(config, True)(0, False), config, training=True)


def evaluation_env(
    config: Config, *, render: bool = False, like: EnvSpec | None = None
) -> Environment:
    """In this process, whatever `env.workers` says."""
    in_process = dataclasses.replace(config, env=dataclasses.replace(config.env, workers=0))
    return evaluation_envs(in_process, 1, render=render, like=like)[0]


def env_spec(config: Config) -> EnvSpec:
    with closing(training_env(config)) as env:
        return env.spec


def training_envs(
    config: Config, count: int, *, first: int = 0, like: EnvSpec | None = None
) -> EnvBatch:
    """They are numbered from `first`. The entries of a Dict come in the order that `like` has."""
    cores = usable_cores() // config.trainer.devices
    with suppress(KeyError, ValueError):  # a suite gives each run its share in this way
        cores = min(cores, int(os.environ["OMP_NUM_THREADS"]))
    # The updates of a run on the CPU have a better use for the cores than emulators have.
    if not (_game(config) and choose_accelerator(config.trainer) == "cuda"):
        cores = 1
    return _batch(config, range(first, first + count), True, like, max(cores, 1), False)


def evaluation_envs(
    config: Config, count: int, *, cores: int = 1, render: bool = False, like: EnvSpec | None = None
) -> EnvBatch:
    """With `eval.env_kwargs`. Atari's workers may use `cores`, and only the first can `render`."""
    if not config.eval.env_kwargs:
        return _batch(config, range(count), False, like, cores, render)
    try:
        env = dataclasses.replace(config.env, kwargs=config.env.kwargs | config.eval.env_kwargs)
        config = dataclasses.replace(config, env=env)
        envs = _batch(config, range(count), False, like, cores, render)
    except InputError as error:
        raise InputError(f"With eval.env_kwargs: {error}") from error
    if like and (change := describe_change(like, envs[0].spec)):
        envs.close()
        raise InputError(f"With eval.env_kwargs, {env.id} no longer fits the agent: {change}.")
    return envs


def worker_count(config: Config, count: int, cores: int) -> int:
    """Of one rank's batch of `count` environments, which may use `cores`.

    Unasked, only Atari gets workers. A worker imports its modules afresh, so any other environment
    would lose what a script has set in them.
    """
    if config.env.workers is not None:
        return min(config.env.workers, count)
    return min(cores, count) - 1 if _game(config) else 0


def warn_of_guesses(env: Environment) -> None:
    for shape in env.simulator.traits.guessed_shapes:
        warn(
            f"{env.name} has images of shape {shape}, whose channels could be at either end. "
            "They are taken to be first. Set env.channels to first or last."
        )


def refuse_normalize_observation(env: Environment, resumes: bool) -> None:
    """Each instance of such a wrapper scales by what it alone has seen. A stored run may go on."""
    if env.simulator.traits.normalizes_observations:
        message = (
            f"{env.name} is wrapped in NormalizeObservation, whose statistics neither evaluation "
            "nor a loaded policy has. Train without it, and set network.normalize_inputs to true."
        )
        if not resumes:
            raise InputError(message)
        warn(message)


def _game(config: Config) -> str | None:
    module, _, name = config.env.id.strip().rpartition(":")
    # A user's own Pong-v0 is theirs, and Gymnasium's Blackjack-v1 is not the Atari cartridge.
    theirs = name in gym.registry and "ale_py" not in str(gym.registry[name].entry_point)
    return None if theirs or module not in ("", "ale_py") else games().get(game_key(name))


def _maker(config: Config, training: bool, like: EnvSpec | None = None) -> Maker:
    if game := _game(config):
        return functools.partial(Atari, game, config.env)
    return Recipe(config, training, like)


def _batch(
    config: Config, numbers: range, training: bool, like: EnvSpec | None, cores: int, render: bool
) -> EnvBatch:
    count, key = len(numbers), "env.count" if training else "eval.env_count"
    make = _maker(config, training, like)
    listed = [(number, render and number == numbers[0]) for number in numbers]

    def deal(own: int, workers: int) -> EnvBatch:
        """This process takes the first `own`, and the workers the others in turn."""
        with ExitStack() as stack:
            started = []
            for index in range(workers):
                share = functools.partial(make_all, make, listed[own + index :: workers], key)
                started.append(Worker(config.env.id, share))
                stack.callback(started[-1].end)
            remote = [worker.simulators() for worker in started]
            simulators = make_all(make, listed[:own], key)
            simulators += [remote[i % workers][i // workers] for i in range(count - own)]
            stack.pop_all()
        return EnvBatch([Environment(s, config, training) for s in simulators], started)

    workers = worker_count(config, count, cores)
    if not workers:
        return deal(count, 0)
    if config.env.workers is not None:
        return deal(0, workers)
    # In an evaluation the network keeps this process busy. In training it takes a share.
    own = math.ceil(count / (workers + 1)) if training else 1
    try:
        envs = deal(own, min(workers, count - own))
    except (InputError, RunError):  # Nobody asked for workers, so go without.
        return deal(count, 0)
    purpose = "training" if training else "evaluation"
    say(f"Worker processes for {purpose}: {len(envs.workers)}. env.workers sets their number.")
    return envs
