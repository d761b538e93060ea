"""From `env.id` to an environment."""

import math
import re
from contextlib import closing

import gymnasium as gym

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError, nearest
from vdqn_lightning.core.games import game_key
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs import atari
from vdqn_lightning.envs.atari_worker import RemoteAtari, Worker
from vdqn_lightning.envs.base import ATARI_EPISODE_STEPS, Simulator
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.envs.gym_simulator import GymSimulator
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.plugins import import_module


def training_envs(config: Config, count: int) -> list[Environment]:
    limit = config.env.max_episode_steps
    simulators = _simulators(config, count, cores=1, render=False, idle=True)
    name, masked = config.env.id, config.env.action_mask
    return [Environment(name, s, limit or s.max_episode_steps, masked) for s in simulators]


def evaluation_envs(
    config: Config, count: int, *, cores: int = 1, render: bool = False
) -> list[Environment]:
    """They always have a time limit, so that every evaluation ends.

    `cores` are the emulators' where `env.atari.workers` is null. `render` is for the first.
    """
    limit = config.eval.max_episode_steps or config.env.max_episode_steps
    name, masked = config.env.id, config.env.action_mask
    return [
        Environment(name, s, limit or s.max_episode_steps or ATARI_EPISODE_STEPS, masked)
        for s in _simulators(config, count, cores, render, idle=False)
    ]


def training_env(config: Config) -> Environment:
    return training_envs(config, 1)[0]


def evaluation_env(config: Config, *, render: bool = False) -> Environment:
    return evaluation_envs(config, 1, render=render)[0]


def env_spec(config: Config) -> EnvSpec:
    with closing(training_env(config)) as env:
        return env.spec


def _simulators(
    config: Config, count: int, cores: int, render: bool, idle: bool
) -> list[Simulator]:
    module, _, name = config.env.id.strip().rpartition(":")
    if module:
        import_module("env.id", module)
    game = atari.games().get(game_key(name)) if module in ("", "ale_py") else None
    # A user's own Pong-v0 is theirs, and Gymnasium's Blackjack-v1 is not the Atari cartridge.
    registered = gym.registry.get(name)
    if game and (registered is None or "ale_py" in str(registered.entry_point)):
        return _emulators(game, config, count, cores, idle)
    env_id, options = _registered_id(name), config.env.kwargs
    return [GymSimulator(env_id, options, render and not place) for place in range(count)]


def _emulators(game: str, config: Config, count: int, cores: int, idle: bool) -> list[Simulator]:
    """One process a core. This one takes a share if it is `idle` while they play, else one game."""
    arguments = (game, config.env.atari, config.env.kwargs)
    first = atari.Atari(*arguments)  # bad options are refused here, before any worker starts
    if (wanted := config.env.atari.workers) is not None:
        cores = max(usable_cores() // config.trainer.devices, 1) if wanted else 1
    own = math.ceil(count / cores) if idle or cores == 1 else 1
    remote = range(count - own)
    hands = min(len(remote), cores - 1)
    workers = [Worker(*arguments, len(remote[hand::hands])) for hand in range(hands)]
    return [
        first,
        *(atari.Atari(*arguments) for _ in range(1, own)),
        *(RemoteAtari(workers[place % hands], place // hands, first) for place in remote),
    ]


def _registered_id(name: str) -> str:
    """In any letter case; with no version, the newest."""
    others = {i: s for i, s in gym.registry.items() if "ale_py" not in str(s.entry_point)}
    if name in others:
        return name
    matches = [i for i in others if name.lower() in (i.lower(), re.sub(r"-v\d+$", "", i.lower()))]
    if matches:
        return max(matches, key=lambda env_id: others[env_id].version or 0)
    titles = [rom.title().replace("_", "") for rom in atari.games().values()]
    hint = nearest(name, [*others, *titles]) or nearest(game_key(name), titles)
    raise InputError(
        f"env.id {name} is neither an Atari game nor a registered Gymnasium environment."
        + (hint or " Name one of your own as my_module:MyEnv-v0.")
    )
