"""Finding and creating a Gymnasium environment, with its wrappers."""

import importlib
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import gymnasium as gym

from vdqn_lightning.config import Config, with_overrides
from vdqn_lightning.config.scalars import shown
from vdqn_lightning.config.schema import EnvConfig
from vdqn_lightning.core.errors import InputError, describe, nearest
from vdqn_lightning.core.games import game_key
from vdqn_lightning.envs.base import OLD_GYM_ADVICE, USERS_ERRORS
from vdqn_lightning.envs.gym_simulator import GymSimulator
from vdqn_lightning.system.plugins import import_callable

EnvFunction = Callable[..., gym.Env[Any, Any]]

_FUNCTION_ID = re.compile(r"python/\w*\(\)")
_given: list[EnvFunction] = []  # by the calls of `using` that are under way
# The start of an id, in lower case, and the module that registers it.
_EXTRAS = {"minatar/": "minatar.gym", "minigrid-": "minigrid", "babyai-": "minigrid"}


def with_function(config: Config, function: EnvFunction | None) -> Config:
    """With the `env.id` that records that the environment comes from this function, if any."""
    if function is None:
        return config
    name = getattr(getattr(function, "func", function), "__name__", "env")  # a partial's too
    return with_overrides(config, {"env.id": f"python/{re.sub('[^A-Za-z0-9_]', '', name)}()"})


def is_function_id(env_id: str) -> bool:
    return _FUNCTION_ID.fullmatch(env_id) is not None


@contextmanager
def using(function: EnvFunction | None, env_id: str) -> Iterator[None]:
    """Meanwhile, `function` makes the environments of a config from `with_function`."""
    with ExitStack() as stack:
        if function is not None:
            if not callable(function):
                raise InputError(
                    f"env must be a function that returns a new environment, not "
                    f"{shown(function)}: training and evaluation each need their own."
                )
            if not is_function_id(env_id):
                raise InputError(f"This run's environment is env.id {env_id}, so it takes no env=.")
            _given.append(function)
            stack.callback(_given.pop)
        yield


def registered_id(name: str, atari_titles: Iterable[str]) -> str:
    """In any letter case; with no version, the newest."""
    _register_extra(name)
    others = {i: s for i, s in gym.registry.items() if "ale_py" not in str(s.entry_point)}
    if name in others:
        return name
    matches = [i for i in others if name.lower() in (i.lower(), re.sub(r"-v\d+$", "", i.lower()))]
    if matches:
        return max(matches, key=lambda env_id: others[env_id].version or 0)
    if _known_to_gym(name):
        raise InputError(f"env.id {name} is registered with Gym, not Gymnasium. {OLD_GYM_ADVICE}")
    hint = nearest(name, [*others, *atari_titles]) or nearest(game_key(name), atari_titles)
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


def make_simulator(env_id: str, config: EnvConfig, limit: int | None, render: bool) -> GymSimulator:
    """`env_id` is registered, or stands for a function. `limit` replaces its own time limit."""
    env, own_limit = _create(env_id, config, limit, render)
    try:
        for entry in config.wrappers:
            env = _wrap(env, entry["class_path"], entry["init_args"])
        return GymSimulator(env, config, own_limit)
    except BaseException:
        with suppress(*USERS_ERRORS):  # the first error is the one to report
            env.close()
        raise


def _create(
    env_id: str, config: EnvConfig, limit: int | None, render: bool
) -> tuple[gym.Env[Any, Any], int | None]:
    """The environment, and its own time limit."""
    from_function = is_function_id(env_id)
    if from_function and not _given:
        raise InputError(
            f"This run's environment came from a function, {env_id.removeprefix('python/')}. "
            "Pass it again from Python, as env= of resume(), evaluate() or make_env()."
        )
    kwargs = dict(config.kwargs)
    if render and (not from_function or _takes_render_mode(_given[-1])):
        kwargs["render_mode"] = "rgb_array"
    try:
        if from_function:
            env = _given[-1](**kwargs)
            if not isinstance(env, gym.Env):
                raise TypeError(f"it returned {shown(env)}, which is no gymnasium.Env")
            return env, env.spec.max_episode_steps if env.spec else None
        # -1 drops Gymnasium's time limit, as we keep our own. Wrappers expect to find it in place.
        steps = limit if config.wrappers else -1
        # By its id, Gymnasium would call MinAtar's -v0 out of date, though it has other actions.
        name = gym.spec(env_id) if env_id.startswith("MinAtar/") else env_id
        env = gym.make(name, max_episode_steps=steps, disable_env_checker=True, **kwargs)
        return env, gym.spec(env_id).max_episode_steps
    except USERS_ERRORS as error:
        if isinstance(error, gym.error.DependencyNotInstalled) and "box2d" in str(error).lower():
            raise _missing(env_id, '"gymnasium[box2d]"', error) from error
        raise InputError(
            f"Cannot create env.id {env_id} with env.kwargs {shown(kwargs)} ({describe(error)})."
            + (f" {OLD_GYM_ADVICE}" if "gymnasium.Env" in str(error) else "")
            + (" A video needs an instance of its own that can draw." if render else "")
        ) from error


def _takes_render_mode(function: EnvFunction) -> bool:
    try:
        inspect.signature(function).bind_partial(render_mode=None)
    except (TypeError, ValueError):
        return False
    return True


def _wrap(env: gym.Env[Any, Any], name: str, arguments: dict[str, Any]) -> gym.Env[Any, Any]:
    wrapper = import_callable("env.wrappers", name)
    # YAML has only lists, and Gymnasium's wrappers insist on a tuple for a shape.
    arguments = {
        k: tuple(v) if k == "shape" and isinstance(v, list) else v for k, v in arguments.items()
    }
    try:
        wrapped = wrapper(env, **arguments)
    except USERS_ERRORS as error:
        raise InputError(f"env.wrappers: cannot apply {name} ({describe(error)}).") from error
    if not isinstance(wrapped, gym.Env):
        raise InputError(f"env.wrappers: {name} gave {shown(wrapped)}, which is no gymnasium.Env.")
    return wrapped
