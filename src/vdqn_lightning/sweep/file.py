"""From a sweep file to the sweep that W&B is given. Only its trials' configs are checked."""

import itertools
import math
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from vdqn_lightning.config import Config, load_config, yaml_io
from vdqn_lightning.config.dotted import flatten
from vdqn_lightning.config.presets import Source, find_config
from vdqn_lightning.config.scalars import Plain, infer, shown
from vdqn_lightning.config.section import keys
from vdqn_lightning.core.errors import InputError

_ARGUMENTS = "${args}"
_AS_WRITTEN = ("name", "description", "project", "entity", "program", "command", "parameters")
_TEXT = {"config", *(name for name, key in keys(Config).items() if key.choices or str in key.kinds)}


def load_sweep(source: Source, parse_fit: Callable[[list[str]], Any]) -> dict[str, Any]:
    """`parse_fit` gives the `sources` and `overrides` in arguments of `vdqn fit`."""
    sweep = yaml_io.read_mapping(path := find_config(source, ["sweeps"]))
    try:
        sweep |= {field: infer(value) for field, value in sweep.items() if field not in _AS_WRITTEN}
        sweep["parameters"] = parameters = _parameters(sweep.get("parameters"))
        if "metric" in sweep and not (type(sweep["metric"]) is dict and "goal" in sweep["metric"]):
            raise InputError("metric needs a name and a goal, or W&B would seek the worst agent.")
        command = parse_fit(_fit_arguments(sweep))
        if both := parameters.keys() & command.overrides.keys():
            raise InputError(f"{min(both)} is both a parameter and a flag of the command.")
        columns = {name: _values_to_check(name, spec) for name, spec in parameters.items()}
        first = {name: values[0] for name, values in columns.items() if values}
        _check_trial(command, first)
        for name, values in columns.items():
            for value in values[1:]:
                _check_trial(command, first | {name: value})
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return sweep


def _parameters(given: object, prefix: str = "") -> dict[str, dict[str, Any]]:
    """By dotted name, as W&B is to get them."""
    if not (given and isinstance(given, dict) and all(type(s) is dict for s in given.values())):
        raise InputError("parameters must be config keys, as in `seed: {values: [0, 1]}`.")
    found: dict[str, dict[str, Any]] = {}
    for name, spec in ((prefix + part, spec) for part, spec in given.items()):
        nested = spec.get("parameters")
        inner = _parameters(nested, f"{name}.") if nested else {name: _typed(name, spec)}
        if repeated := found.keys() & inner.keys():
            raise InputError(f"parameters.{min(repeated)} is repeated; keep one.")
        found |= inner
    return found


def _typed(name: str, given: dict[str, Any]) -> dict[str, Any]:
    """Numbers as numbers. Under a key that holds text, `none` and `007` stay as written."""
    spec = infer(given)
    if name in _TEXT and "init_args" not in str(given):
        spec |= {field: given[field] for field in ("value", "values") if field in given}
    if spec.keys() == {"min", "max"}:  # Naming it keeps W&B's trials to those that are checked.
        whole = type(spec["min"]) is type(spec["max"]) is int
        spec["distribution"] = "int_uniform" if whole else "uniform"
    return spec


def _values_to_check(name: str, spec: dict[str, Any]) -> list[Any]:
    """Each listed value, or the ends of a range. Other distributions are left to W&B."""
    listed = [spec["value"]] if "value" in spec else spec.get("values")
    if listed and isinstance(listed, list):
        return listed
    distribution = str(spec.get("distribution"))
    if re.search("normal|beta|log_uniform$", distribution):  # with no ends, or with logarithms
        flatten(Config, {name: None})  # This refuses a misspelt key.
        return []
    low, high = spec.get("min"), spec.get("max")
    if not (isinstance(low, int | float) and isinstance(high, int | float)):
        raise InputError(f"parameters.{name} needs `values` with a list, or `min` and `max`.")
    draw = low + (high - low) / math.pi  # no round number, so a key that counts refuses it
    return [low, high] if distribution.startswith(("int_", "q_")) else [low, draw, high]


def _fit_arguments(sweep: dict[str, Any]) -> list[str]:
    """Those after `vdqn fit`, whatever wrappers stand in front of it."""
    command = sweep["command"] if isinstance(sweep.get("command"), list) else []
    words = [str(sweep.get("program") if word == "${program}" else word) for word in command]
    for index, (program, verb) in enumerate(itertools.pairwise(words)):
        if PurePath(program).name in ("vdqn", "vdqn_lightning") and verb == "fit":
            if [word for word in words[index + 2 :] if "${" in word] != [_ARGUMENTS]:
                raise InputError("command must have ${args} once after `fit`, and no other macro.")
            return [f"--config={w}" if w == _ARGUMENTS else w for w in words[index + 2 :]]
    raise InputError("command must run `vdqn fit`, with one word an item.")


def _check_trial(command: Any, values: dict[str, Any]) -> None:
    flags = {name: Plain(value) for name, value in values.items()}  # as the agent writes them
    preset = flags.pop("config", None)
    sources = [preset if source == _ARGUMENTS else source for source in command.sources]
    try:
        config = load_config(filter(None, sources), overrides=command.overrides | flags)
        config.check_prefill()
        if config.run.name is not None:
            raise InputError("run.name is set, so trials would share a folder. Set run.root.")
        if config.wandb.mode in ("offline", "disabled"):
            raise InputError("wandb.mode is not online, so the sweep would get no results.")
    except InputError as error:
        trial = " ".join(f"{name}={shown(value)}" for name, value in values.items())
        raise InputError(f"{error}\nThe trial: {trial}") from None
