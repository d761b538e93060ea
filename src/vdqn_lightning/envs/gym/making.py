"""Finding and creating a Gymnasium environment, with its wrappers."""

import dataclasses
import importlib
import inspect
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from gymnasium.error import DependencyNotInstalled

from vdqn_lightning.config import Config
from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import InputError, describe, nearest
from vdqn_lightning.core.games import game_key
from vdqn_lightning.core.seeding import Purpose, derive_seed
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs import generators
from vdqn_lightning.envs.base import USERS_ERRORS
from vdqn_lightning.envs.environment import chosen_limit
from vdqn_lightning.envs.gym.function import given_function, is_function_id
from vdqn_lightning.envs.gym.simulator import OLD_GYM_ADVICE, GymSimulator
from vdqn_lightning.envs.gym.state import GymState
from vdqn_lightning.system.plugins import import_callable, import_module

# The start of an id, in lower case, and the module that registers it.
_EXTRAS = {"minatar/": "minatar.gym", "minigrid-": "minigrid", "babyai-": "minigrid"}


class Recipe:
    """Makes simulators. It finds all the code that they need, so that a worker can be sent it."""

    def __init__(
        self, config: Config, training: bool, like: EnvSpec | None, info_keys: Sequence[str]
    ) -> None:
        self._config, self._training = config, training
        self._like, self._info_keys = like, info_keys
        module, _, name = config.env.id.strip().rpartition(":")
        self._module = import_module("env.id", module) if module else None  # a worker imports it
        self._function = given_function(name) if is_function_id(name) else None
        if not _versions(name) and callable(found := getattr(self._module, name, None)):
            self._function = found
        self._id = name if self._function else _registered_id(name)
        self._wrappers = _found("env.wrappers", config.env.wrappers)
        self._train_wrappers = _found("env.train_wrappers", config.env.train_wrappers * training)

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """A worker does not run the user's script, so it is told what that has registered."""
        registry = {}
        for env_id, spec in gym.registry.items():
            entry = spec.entry_point
            if isinstance(entry, str) and entry.startswith("__main__:"):
                creator: Any = load_env_creator(entry)
                registry[env_id] = dataclasses.replace(spec, entry_point=creator)
            elif env_id == self._id or getattr(entry, "__module__", "__main__") == "__main__":
                registry[env_id] = spec  # by name, or in the script
        return vars(self), registry

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
        vars(self).update(state[0])
        gym.registry.update(state[1])

    def __call__(self, number: int, render: bool) -> GymSimulator:
        seed = derive_seed(self._config.seed, Purpose.GLOBAL, number, 2 + self._training)
        with generators.kept(), (own := generators.OwnGenerators(seed)):
            env, own_limit = self._create(render)
            try:
                for wrapper in self._wrappers:
                    env = _wrap(env, *wrapper)
                env = saved = GymState(env)
                for wrapper in self._train_wrappers:
                    env = _wrap(env, *wrapper)
                settings = self._config.env, own_limit, self._like, self._info_keys
                return GymSimulator(env, saved, *settings, own)
            except BaseException:
                with suppress(*USERS_ERRORS):  # the first error is the one to report
                    env.close()
                raise

    def _create(self, render: bool) -> tuple[gym.Env[Any, Any], int | None]:
        """The environment, and its own time limit."""
        env_id, config, kwargs = self._id, self._config, dict(self._config.env.kwargs)
        if render and (not self._function or _takes_render_mode(self._function)):
            kwargs["render_mode"] = "rgb_array"
        try:
            if self._function:
                env = self._function(**kwargs)
                if not isinstance(env, gym.Env):
                    raise TypeError(f"it returned {shown(env)}, which is no gymnasium.Env")
                return env, env.spec.max_episode_steps if env.spec else None
            spec = gym.spec(env_id)
            all_kwargs = {"map_name": "4x4", "desc": None} | spec.kwargs | kwargs
            if "FrozenLakeEnv" in str(spec.entry_point) and not (
                all_kwargs["map_name"] or all_kwargs["desc"]
            ):  # Each instance would draw another map, from no seed.
                kwargs["desc"] = generate_random_map(seed=config.seed)
            # -1 drops Gymnasium's time limit, as we keep our own. Wrappers expect to find it.
            wrapped = self._wrappers or self._train_wrappers
            steps = chosen_limit(config, self._training) if wrapped else -1
            # By its id, MinAtar's -v0 would be called out of date, though it has other actions.
            name = spec if env_id.startswith("MinAtar/") else env_id
            env = gym.make(name, max_episode_steps=steps, disable_env_checker=True, **kwargs)
            return env, spec.max_episode_steps
        except USERS_ERRORS as error:
            if isinstance(error, DependencyNotInstalled) and "box2d" in str(error).lower():
                raise _missing(env_id, '"gymnasium[box2d]"', error) from error
            raise InputError(
                f"Cannot create env.id {env_id} with env.kwargs {shown(kwargs)} "
                f"({describe(error)})."
                + (f" {OLD_GYM_ADVICE}" if "gymnasium.Env" in str(error) else "")
                + (" A video needs an instance of its own that can draw." if render else "")
            ) from error


def _others() -> list[str]:
    """The registered ids, without Atari's."""
    return [i for i, spec in gym.registry.items() if "ale_py" not in str(spec.entry_point)]


def _versions(name: str) -> list[str]:
    return [i for i in _others() if name.lower() in (i.lower(), re.sub(r"-v\d+$", "", i.lower()))]


def _registered_id(name: str) -> str:
    """In any letter case; with no version, the newest."""
    _register_extra(name)
    if matches := _versions(name):
        return max(matches, key=lambda env_id: (env_id == name, gym.registry[env_id].version or 0))
    if _known_to_gym(name):
        raise InputError(f"env.id {name} is registered with Gym, not Gymnasium. {OLD_GYM_ADVICE}")
    from vdqn_lightning.envs.atari.emulator import games  # which a worker has no need to load

    titles = [rom.title().replace("_", "") for rom in games().values()]
    hint = nearest(name, [*_others(), *titles]) or nearest(game_key(name), titles)
    raise InputError(
        f"env.id {name} is neither an Atari game nor a registered Gymnasium environment."
        + (hint or " Name one of your own as my_module:MyEnv-v0.")
    )


def _known_to_gym(name: str) -> bool:
    try:
        return sys.modules["gym"].spec(name) is not None
    except Exception:  # Gym is not loaded, or does not know the name
        return False


def _register_extra(name: str) -> None:
    for start, module_name in _EXTRAS.items():
        if name.lower().startswith(start) and name not in gym.registry:
            package = module_name.partition(".")[0]
            try:
                module = importlib.import_module(module_name)
            except ImportError as error:
                raise _missing(name, package, error) from error
            if package == "minatar" and "MinAtar/Breakout-v1" not in gym.registry:
                module.register_envs()


def _missing(env_id: str, requirement: str, error: BaseException) -> InputError:
    return InputError(
        f"env.id {env_id} needs a package that is not installed ({describe(error)}). "
        f"Install it with:\n  pip install {requirement}"
    )


def _takes_render_mode(function: Any) -> bool:
    try:
        inspect.signature(function).bind_partial(render_mode=None)
    except (TypeError, ValueError):
        return False
    return True


def _found(key: str, entries: Any) -> list[tuple[str, Any, Any]]:
    return [(key, entry, import_callable(key, entry["class_path"])) for entry in entries]


def _wrap(env: gym.Env[Any, Any], key: str, entry: Any, wrapper: Any) -> gym.Env[Any, Any]:
    name, arguments = entry["class_path"], dict(entry["init_args"])
    if isinstance(arguments.get("shape"), list):  # YAML has no tuple, and Gymnasium insists on one
        arguments["shape"] = tuple(arguments["shape"])
    try:
        wrapped = wrapper(env, **arguments)
    except USERS_ERRORS as error:
        raise InputError(f"{key}: cannot apply {name} ({describe(error)}).") from error
    if not isinstance(wrapped, gym.Env):
        raise InputError(f"{key}: {name} gave {shown(wrapped)}, which is no gymnasium.Env.")
    return wrapped
