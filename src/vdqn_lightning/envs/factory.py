"""From a config to environments, and how many workers step them."""

import functools
import math
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import Any

import gymnasium as gym
import numpy as np

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.core.games import game_key
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs.atari.emulator import Atari, games
from vdqn_lightning.envs.batch import EnvBatch
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.envs.gym.making import Recipe
from vdqn_lightning.envs.workers import Worker, make_all
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.messages import warn

_SLOW_STEP_SECONDS = 0.001  # from here on, a worker saves far more than its messages cost
_TIMED_STEPS = 5
_MOST_CHOSEN = 16  # processes, where `env.workers` is null

Maker = Callable[[int, bool], Any]  # a simulator, of its number and whether it draws


def training_env(config: Config) -> Environment:
    """In this process, whatever `env.workers` says."""
    return Environment(_maker(config, True)(0, False), config, training=True)


def evaluation_env(
    config: Config, *, render: bool = False, like: EnvSpec | None = None
) -> Environment:
    return Environment(_maker(config, False, like)(0, render), config, training=False)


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
    return _batch(config, range(first, first + count), True, like, max(cores, 1), False)


def evaluation_envs(
    config: Config, count: int, *, cores: int = 1, render: bool = False, like: EnvSpec | None = None
) -> EnvBatch:
    """`cores` count where `env.workers` is null. `render` is for the first."""
    return _batch(config, range(count), False, like, cores, render)


def most_workers(config: Config, count: int, cores: int, training: bool) -> int:
    """Of one rank's batch. Those that only wait for a slow simulator may be more."""
    if config.env.workers is not None:
        return min(config.env.workers, count)
    # The updates of a run on the CPU have a better use for the cores than emulators have.
    if training and _game(config) and not config.trainer.cuda_graphs:
        return 0
    return min(cores, count) - 1


def warn_of_guesses(env: Environment) -> None:
    for shape in env.simulator.traits.guessed_shapes:
        warn(
            f"{env.name} has images of shape {shape}, whose channels could be at either end. "
            "They are taken to be first. Set env.channels to first or last."
        )


def object_to_running_statistics(env: Environment, resumes: bool) -> None:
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

    workers = most_workers(config, count, cores, training)
    if config.env.workers is not None:
        return deal(0 if workers else count, workers)
    with suppress(InputError, RunError):  # nobody asked for workers, so go without
        if count > 1 and not _game(config):
            workers = min(_useful_processes(make, config, cores), count, _MOST_CHOSEN) - 1
        if workers:
            # In an Atari evaluation the network keeps this process busy. Else it takes a share.
            own = 1 if _game(config) and not training else math.ceil(count / (workers + 1))
            return deal(own, min(workers, count - own))
    return deal(count, 0)


def _useful_processes(make: Maker, config: Config, cores: int) -> int:
    """By the quickest of a few steps: as many as would keep the cores busy."""
    laps, rng = [], np.random.default_rng(0)
    with closing(Environment(make(0, False), config, training=False)) as env:
        env.reset(0)
        for action in env.spec.random_actions(_TIMED_STEPS, rng).tolist():
            wall, busy = time.perf_counter(), time.thread_time()
            step = env.step(action if env.action_mask is None else int(env.action_mask.argmax()))
            laps.append((time.perf_counter() - wall, time.thread_time() - busy))
            if laps[-1][0] < _SLOW_STEP_SECONDS:
                return 1
            if step.terminated or step.truncated:
                env.reset()
    wall, busy = min(laps)
    return cores * max(int(wall / max(busy, 1e-6)), 1)
