"""A sweep's `parameters`, and the values of each that are worth checking."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from vdqn_lightning.config import Config
from vdqn_lightning.config.loading import flatten
from vdqn_lightning.config.scalars import infer, shown, to_count
from vdqn_lightning.config.section import keys
from vdqn_lightning.core.errors import InputError, nearest
from vdqn_lightning.sweep.fields import Reader, above, list_of, number, one_of, read_fields, text

PRESET = "config"  # the one parameter that is no config key: it becomes `--config`
_SIGMAS = 4  # how far from its mean a normal distribution is checked


@dataclass(frozen=True)
class _Distribution:
    readers: Mapping[str, Reader]
    value_at: Callable[[float], float] = lambda x: x  # from the scale of `min`, `max` and `mu`


_RANGE = {"min": number, "max": number}
_POSITIVE_RANGE = {"min": above(0), "max": above(0)}
_BELL = {"mu": number, "sigma": above(0)}
_QUANTIZABLE = {
    "uniform": _Distribution(_RANGE),
    "log_uniform": _Distribution(_RANGE, math.exp),
    "log_uniform_values": _Distribution(_POSITIVE_RANGE),
    "normal": _Distribution(_BELL),
    "log_normal": _Distribution(_BELL, math.exp),
    "beta": _Distribution({"a": above(0), "b": above(0)}),
}
_DISTRIBUTIONS = {
    **_QUANTIZABLE,
    **{
        f"q_{name}": _Distribution({**plain.readers, "q": above(0)}, plain.value_at)
        for name, plain in _QUANTIZABLE.items()
    },
    "int_uniform": _Distribution({"min": to_count, "max": to_count}),
    "inv_log_uniform": _Distribution(_RANGE, lambda x: math.exp(-x)),
    "inv_log_uniform_values": _Distribution(_POSITIVE_RANGE),
}


@dataclass(frozen=True)
class Parameter:
    name: str  # dotted
    spec: dict[str, Any]  # as W&B is to get it
    probes: list[Any]  # every listed value; of a distribution, its ends and a draw between them

    @property
    def suits_a_grid(self) -> bool:
        distribution = self.spec.get("distribution")
        return distribution not in _DISTRIBUTIONS or distribution in ("int_uniform", "q_uniform")


def read_parameters(given: object) -> list[Parameter]:
    parameters = [_parameter(name, spec) for name, spec in _dotted(given, "")]
    names = [parameter.name for parameter in parameters]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"parameters.{name} is repeated; keep one.")
    return parameters


def _dotted(given: object, prefix: str) -> Iterator[tuple[str, object]]:
    """W&B's nested parameters, under the names that `vdqn fit` has for them."""
    if not isinstance(given, dict) or not given:
        raise InputError(f"parameters must name at least one config key, not {shown(given)}.")
    for name, spec in given.items():
        if isinstance(spec, dict) and spec.keys() == {"parameters"}:
            yield from _dotted(spec["parameters"], f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", spec


def _parameter(name: str, given: object) -> Parameter:
    where = f"parameters.{name}"
    try:
        if name != PRESET and not flatten(Config, {name: None}):
            raise InputError(f"{name} is a section; name a key in it.")
    except InputError as error:
        raise InputError(f"parameters.{error}") from None
    if not isinstance(given, dict) or not given.keys() & {"value", "values", "min", "distribution"}:
        raise InputError(
            f"{where} needs `value`, `values`, `min` and `max`, or a `distribution`; "
            f"not {shown(given)}."
        )
    read = text if _holds_text(name) else infer
    if "value" in given:
        spec = read_fields(where, given, {"value": read, "distribution": one_of("constant")})
        return Parameter(name, spec, [spec["value"]])
    if "values" in given:
        spec = _read_values(where, given, read)
        return Parameter(name, spec, spec["values"])
    spec = _read_distribution(where, given)
    try:
        return Parameter(name, spec, _probes(spec))
    except OverflowError:
        raise InputError(
            f"{where} draws numbers that are too large. In a `log_` distribution the numbers are "
            "logarithms, unless its name ends in `_values`."
        ) from None


def _holds_text(name: str) -> bool:
    """Then `none` and `007` stay as they are written."""
    key = keys(Config).get(name)
    return name == PRESET or (key is not None and key.type in (str, str | None))


def _read_values(where: str, given: dict[str, Any], read: Reader) -> dict[str, Any]:
    readers = {
        "values": list_of(read),
        "probabilities": list_of(number),
        "distribution": one_of("categorical", "categorical_w_probabilities"),
    }
    spec = read_fields(where, given, readers)
    chances = spec.get("probabilities")
    if chances and (
        len(chances) != len(spec["values"]) or min(chances) < 0 or not math.isclose(sum(chances), 1)
    ):
        raise InputError(f"{where}.probabilities must be one a value, at least 0, and sum to 1.")
    return spec


def _read_distribution(where: str, given: dict[str, Any]) -> dict[str, Any]:
    if "distribution" not in given:  # W&B's rule
        bounds = read_fields(where, given, _RANGE, required=_RANGE)
        whole = all(isinstance(bound, int) for bound in bounds.values())
        given = {**given, "distribution": "int_uniform" if whole else "uniform"}
    name = str(given["distribution"])
    if name not in _DISTRIBUTIONS:
        hint = nearest(name, _DISTRIBUTIONS) or f" They are: {', '.join(_DISTRIBUTIONS)}."
        raise InputError(f"{where}.distribution {shown(name)} is not one of W&B's.{hint}")
    readers = _DISTRIBUTIONS[name].readers
    required = [bound for bound in _RANGE if bound in readers]
    spec = read_fields(where, given, {"distribution": text, **readers}, required)
    if required and spec["min"] >= spec["max"]:
        raise InputError(f"{where}.min ({spec['min']}) must be below its max ({spec['max']}).")
    return spec


def _probes(spec: dict[str, Any]) -> list[float]:
    distribution = _DISTRIBUTIONS[spec["distribution"]]
    if "mu" in distribution.readers:
        mean, reach = spec.get("mu", 0), _SIGMAS * spec.get("sigma", 1)
        ends = (mean - reach, mean + reach)
    else:
        ends = (spec.get("min", 0), spec.get("max", 1))
    low, high = sorted(map(distribution.value_at, ends))
    if "q" in distribution.readers or spec["distribution"] == "int_uniform":
        q = spec.get("q", 1)
        first, last = round(low / q), round(high / q)
        return [multiple * q for multiple in (first, min(first + 1, last), last)]
    return [low, low + (high - low) / math.pi, high]  # a draw is no round number
