"""From `env.id` to an environment."""

import math
from contextlib import ExitStack, closing

import gymnasium as gym

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import game_key
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs import atari, gym_making
from vdqn_lightning.envs.atari_worker import RemoteAtari, Worker
from vdqn_lightning.envs.base import ATARI_EPISODE_STEPS, Simulator
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.envs.gym_simulator import GymSimulator
from vdqn_lightning.envs.gym_state import layers
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.messages import warn
from vdqn_lightning.system.plugins import import_module


def training_envs(config: Config, count: int) -> list[Environment]:
    return _environments(config, count, cores=1, render=False, training=True)


def evaluation_envs(
    config: Config, count: int, *, cores: int = 1, render: bool = False
) -> list[Environment]:
    """`cores` are the emulators' where `env.atari.workers` is null. `render` is for the first."""
    return _environments(config, count, cores, render, training=False)


def training_env(config: Config) -> Environment:
    return training_envs(config, 1)[0]


def evaluation_env(config: Config, *, render: bool = False) -> Environment:
    return evaluation_envs(config, 1, render=render)[0]


def episodes_on(simulator: Simulator, config: Config, *, training: bool) -> Environment:
    """Those of evaluation always have a time limit, so that every evaluation ends."""
    limit = _chosen_limit(config, training) or simulator.max_episode_steps
    if not training:
        limit = limit or ATARI_EPISODE_STEPS
    return Environment(config.env.id, simulator, limit, config.env.action_mask)


def env_spec(config: Config) -> EnvSpec:
    with closing(training_env(config)) as env:
        return env.spec


def warn_of_guesses(env: Environment) -> None:
    if isinstance(env.simulator, GymSimulator):
        for shape in dict.fromkeys(env.simulator.encoder.guessed_shapes):
            warn(
                f"{env.name} has images of shape {shape}, whose channels could be at either end. "
                "They are taken to be first. Set env.channels to first or last."
            )


def object_to_running_statistics(env: Environment, resumes: bool) -> None:
    """Each instance of such a wrapper scales by what it alone has seen. A stored run may go on."""
    for layer in layers(env.simulator.env) if isinstance(env.simulator, GymSimulator) else ():
        if isinstance(layer, gym.wrappers.NormalizeObservation) and layer.update_running_mean:
            message = (
                f"{env.name} is wrapped in NormalizeObservation, whose statistics neither "
                "evaluation nor a loaded policy has. Train without it, and set "
                "network.normalize_inputs to true."
            )
            if not resumes:
                raise InputError(message)
            warn(message)


def _chosen_limit(config: Config, training: bool) -> int | None:
    return (None if training else config.eval.max_episode_steps) or config.env.max_episode_steps


def _environments(
    config: Config, count: int, cores: int, render: bool, training: bool
) -> list[Environment]:
    module, _, name = config.env.id.strip().rpartition(":")
    if module:
        import_module("env.id", module)
    if gym_making.is_function_id(name):
        return _gym_environments(name, config, count, render, training)
    game = atari.games().get(game_key(name)) if module in ("", "ale_py") else None
    # A user's own Pong-v0 is theirs, and Gymnasium's Blackjack-v1 is not the Atari cartridge.
    registered = gym.registry.get(name)
    if game and (registered is None or "ale_py" in str(registered.entry_point)):
        emulators = _emulators(game, config, count, cores, idle=training)
        return [episodes_on(emulator, config, training=training) for emulator in emulators]
    titles = [rom.title().replace("_", "") for rom in atari.games().values()]
    return _gym_environments(
        gym_making.registered_id(name, titles), config, count, render, training
    )


def _gym_environments(
    env_id: str, config: Config, count: int, render: bool, training: bool
) -> list[Environment]:
    envs: list[Environment] = []
    limit = _chosen_limit(config, training)
    with ExitStack() as stack:
        for place in range(count):
            try:
                simulator = gym_making.make_simulator(
                    env_id, config.env, limit, render and not place
                )
            except InputError as error:
                if not place:
                    raise
                key = "env.count" if training else "eval.env_count"
                raise InputError(
                    f"{key} needs several instances of {env_id} in one process, but only {place} "
                    f"could be made. Lower {key}.\n{error}"
                ) from error
            env = episodes_on(simulator, config, training=training)
            envs.append(stack.enter_context(closing(env)))
        stack.pop_all()
    return envs


def _emulators(game: str, config: Config, count: int, cores: int, idle: bool) -> list[Simulator]:
    """One process a core. This one takes a share if it is `idle` while they play, else one game."""
    for key in ("wrappers", "action_mask"):
        if getattr(config.env, key):
            raise InputError(
                f"env.{key} is for Gymnasium environments, and {config.env.id} runs straight on "
                "the emulator. Use the keys of env.atari, or register an environment of your own."
            )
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
