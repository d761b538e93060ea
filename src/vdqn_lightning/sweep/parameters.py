"""A sweep's `parameters`, and the values of each that are worth checking."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vdqn_lightning.config import Config
from vdqn_lightning.config.loading import flatten
from vdqn_lightning.config.scalars import infer, shown
from vdqn_lightning.config.section import SettingError, keys
from vdqn_lightning.core.errors import InputError

PRESET = "config"  # the one parameter that is no config key: it becomes `--config`
_SIGMAS = 4  # how far from its mean a normal distribution is checked


@dataclass(frozen=True)
class Parameter:
    name: str  # dotted
    spec: dict[str, Any]  # as W&B is to get it
    probes: list[Any]  # every listed value; of a distribution, its ends and a draw between them

    @property
    def suits_a_grid(self) -> bool:
        is_listed = "value" in self.spec or "values" in self.spec
        return is_listed or self.spec["distribution"] in ("int_uniform", "q_uniform")


def read_parameters(given: object) -> list[Parameter]:
    parameters: dict[str, Parameter] = {}
    for name, spec in _dotted(given, ""):
        try:
            if name in parameters:
                raise SettingError(name, "is repeated; keep one")
            if name != PRESET and not flatten(Config, {name: None}):
                raise SettingError(name, "is a section; name a key in it")
            typed = _typed(name, spec)
            parameters[name] = Parameter(name, typed, _probes(typed))
        except InputError as error:
            raise InputError(f"parameters.{error}") from None
        except OverflowError:
            raise InputError(
                f"parameters.{name} draws numbers that are too large. In a `log_` distribution the "
                "numbers are logarithms, unless its name ends in `_values`."
            ) from None
        except (LookupError, TypeError, ValueError, ZeroDivisionError):
            raise InputError(
                f"parameters.{name} needs `value`, `values` with a list, or a distribution with "
                f"finite numbers such as `min` and `max`; not {shown(spec)}."
            ) from None
    return list(parameters.values())


def _dotted(given: object, prefix: str) -> Iterator[tuple[str, object]]:
    """W&B's nested parameters, under the names that `vdqn fit` has for them."""
    if not isinstance(given, dict) or not given:
        raise InputError(f"parameters must name at least one config key, not {shown(given)}.")
    for name, spec in given.items():
        if isinstance(spec, dict) and spec.keys() == {"parameters"}:
            yield from _dotted(spec["parameters"], f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", spec


def _typed(name: str, given: Any) -> dict[str, Any]:
    """Numbers as numbers, unless the key holds text: then `none` and `007` stay as written."""
    holds_text = name == PRESET or (
        name in keys(Config) and keys(Config)[name].type in (str, str | None)
    )
    spec = {
        field: value if holds_text and field in ("value", "values") else infer(value)
        for field, value in {**given}.items()
    }
    if not spec.keys() & {"value", "values", "distribution"}:
        # W&B would choose so too. Naming it keeps the trials the same as those that are checked.
        whole = type(spec["min"]) is type(spec["max"]) is int
        spec["distribution"] = "int_uniform" if whole else "uniform"
    return spec


def _probes(spec: dict[str, Any]) -> list[Any]:
    if "value" in spec:
        return [spec["value"]]
    if "values" in spec:
        if not isinstance(spec["values"], list) or not spec["values"]:
            raise TypeError
        return spec["values"]
    words = str(spec["distribution"]).split("_")  # as in q_log_uniform_values
    if "normal" in words:
        ends = [spec.get("mu", 0) + sign * _SIGMAS * spec.get("sigma", 1) for sign in (-1, 1)]
    else:
        ends = [0, 1] if "beta" in words else [spec["min"], spec["max"]]
    if "log" in words and "values" not in words:
        ends = [math.exp(-end if "inv" in words else end) for end in ends]
    low, high = sorted(ends)
    if "q" in words or "int" in words:
        q = spec.get("q", 1)
        first, last = round(low / q), round(high / q)
        return [multiple * q for multiple in (first, min(first + 1, last), last)]
    return [low, low + (high - low) / math.pi, high]  # A real draw is no round number either.
