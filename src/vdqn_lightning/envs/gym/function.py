"""Environments that come from a user's function, which no config can name."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import gymnasium as gym

from vdqn_lightning.config import Config, with_overrides
from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import InputError

EnvFunction = Callable[..., gym.Env[Any, Any]]

NO_VECTOR_ENV = "Give one environment, not a vector of them, and set env.count to run several."

_given: ContextVar[EnvFunction | None] = ContextVar("env", default=None)  # one for each thread


def with_function(config: Config, function: EnvFunction | None) -> Config:
    """With the `env.id` that records that the environment comes from this function, if any."""
    if function is None:
        return config
    name = getattr(getattr(function, "func", function), "__name__", "env")  # a partial's too
    return with_overrides(config, {"env.id": f"python/{re.sub('[^A-Za-z0-9_]', '', name)}()"})


def is_function_id(env_id: str) -> bool:
    return re.fullmatch(r"python/\w*\(\)", env_id) is not None


@contextmanager
def using(function: EnvFunction | None, env_id: str) -> Iterator[None]:
    """Meanwhile, `function` makes the environments of a config from `with_function`."""
    if isinstance(function, gym.vector.VectorEnv):
        raise InputError(f"env must be a function that makes environments. {NO_VECTOR_ENV}")
    if function is not None and not callable(function):
        raise InputError(f"env must be a function that makes environments, not {shown(function)}.")
    if function is not None and not is_function_id(env_id):
        raise InputError(f"This run's environment is env.id {env_id}, so it takes no env=.")
    token = _given.set(_given.get() if function is None else function)
    try:
        yield
    finally:
        _given.reset(token)


def given_function(env_id: str) -> EnvFunction:
    if (function := _given.get()) is None:
        raise InputError(
            f"This run's environment came from a function, {env_id.removeprefix('python/')}. "
            "Pass it again from Python, as env= of resume(), evaluate() or make_env()."
        )
    return function
