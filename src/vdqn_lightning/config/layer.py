"""The settings of one file, or of the flags. A config is a stack of such layers."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vdqn_lightning.config.dotted import Settings, laid_over
from vdqn_lightning.config.section import Section


@dataclass(frozen=True)
class Layer:
    values: Settings
    file: Path | None = None
    is_method: bool = False  # Its file is a method, which a later method replaces.
    keeps: frozenset[str] | None = None  # With it, the other keys of a method are reset below it.
    algorithm: str | None = None  # With it, the layer counts only under that algorithm.
    tune: Any = None  # The file's `tune:`, if it has one.

    @property
    def origin(self) -> str:
        """What a message about one of its keys begins with."""
        return f"{self.file}: " if self.file else ""

    def counts_under(self, algorithm: str) -> bool:
        return self.algorithm in (None, algorithm)


def merged(section: type[Section], layers: Iterable[Layer]) -> Settings:
    """What the layers set, a later one over an earlier."""
    settings: Settings = {}
    for layer in layers:
        settings = laid_over(section, settings, layer.values)
    return settings
