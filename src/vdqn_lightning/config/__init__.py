"""Settings: their schema, and how files and flags become one checked `Config`."""

from collections.abc import Iterable, Mapping
from typing import Any

from vdqn_lightning.config.loading import build, read_layers
from vdqn_lightning.config.presets import Source
from vdqn_lightning.config.schema import Config

__all__ = ["Config", "load_config", "with_overrides"]


def load_config(
    source: Source | Iterable[Source] = (),
    *more: Source,
    overrides: Mapping[str, Any] | None = None,
) -> Config:
    """Read presets or files, a later one over an earlier, and lay `overrides` over them all.

    The keys of `overrides` may be dotted (`{"train.total_steps": "1M"}`) or nested.
    """
    first = [source] if not isinstance(source, Iterable) or isinstance(source, str) else source
    return build(Config, read_layers(Config, [*first, *more], overrides))


def with_overrides(config: Config, overrides: Mapping[str, Any]) -> Config:
    return build(type(config), read_layers(Config, (), overrides), base=config)
