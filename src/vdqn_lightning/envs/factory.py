"""From `env.id` to an environment."""

import re
from contextlib import closing

import gymnasium as gym

from vdqn_lightning.config.schema import Config, EnvConfig
from vdqn_lightning.core.errors import InputError, nearest
from vdqn_lightning.core.games import game_key
from vdqn_lightning.core.plugins import import_module
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs import atari
from vdqn_lightning.envs.atari_worker import AtariWorker
from vdqn_lightning.envs.base import ATARI_EPISODE_STEPS, Simulator
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.envs.gym_simulator import GymSimulator


def training_env(config: Config) -> Environment:
    simulator = _simulator(config.env, render=False)
    limit = config.env.max_episode_steps or simulator.max_episode_steps
    return Environment(config.env.id, simulator, limit)


def evaluation_env(config: Config, *, render: bool = False) -> Environment:
    """It always has a time limit, so that every evaluation ends."""
    simulator = _simulator(config.env, render)
    limit = config.eval.max_episode_steps or config.env.max_episode_steps
    return Environment(
        config.env.id, simulator, limit or simulator.max_episode_steps or ATARI_EPISODE_STEPS
    )


def env_spec(config: Config) -> EnvSpec:
    with closing(_simulator(config.env, render=False)) as simulator:
        return simulator.spec


def _simulator(config: EnvConfig, render: bool) -> Simulator:
    module, _, name = config.id.strip().rpartition(":")
    if module:
        import_module("env.id", module)
    game = atari.games().get(game_key(name)) if module in ("", "ale_py") else None
    # A user's own Pong-v0 is theirs, and Gymnasium's Blackjack-v1 is not the Atari cartridge.
    registered = gym.registry.get(name)
    if game and (registered is None or "ale_py" in str(registered.entry_point)):
        kind = AtariWorker if config.atari.workers else atari.Atari
        return kind(game, config.atari, config.kwargs)
    return GymSimulator(_registered_id(name), config.kwargs, render)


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
