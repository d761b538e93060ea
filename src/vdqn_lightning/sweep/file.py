"""From a sweep file to the checked sweep that W&B is given."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from vdqn_lightning.config import yaml_io
from vdqn_lightning.config.loading import Source, find_config
from vdqn_lightning.config.scalars import infer
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.sweep import goal
from vdqn_lightning.sweep.fields import list_of, one_of, positive_count, read_fields, text
from vdqn_lightning.sweep.parameters import Parameter, read_parameters
from vdqn_lightning.sweep.trials import ARGUMENTS, Command, check_trials

_READERS = {
    "name": text,
    "description": text,
    "project": text,
    "entity": text,
    "program": text,
    "command": list_of(text),
    "method": one_of("grid", "random", "bayes"),
    "metric": goal.read_metric,
    "parameters": read_parameters,
    "early_terminate": goal.read_early_terminate,
    "run_cap": positive_count,
    "controller": infer,
}


def load_sweep(source: Source, parse_fit: Callable[[list[str]], Command]) -> dict[str, Any]:
    """The sweep, with its numbers as numbers. `parse_fit` reads the arguments of `vdqn fit`."""
    path = find_config(source, "sweeps")
    tree = yaml_io.read_mapping(path)
    try:
        sweep = read_fields("", tree, _READERS, ("method", "parameters", "program", "command"))
        parameters: list[Parameter] = sweep["parameters"]
        _check_method(sweep, parameters)
        command = parse_fit(_fit_arguments(sweep["program"], sweep["command"]))
        check_trials(command, parameters, sweep.get("metric", {}).get("name"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return sweep | {"parameters": {parameter.name: parameter.spec for parameter in parameters}}


def _check_method(sweep: dict[str, Any], parameters: list[Parameter]) -> None:
    if "metric" not in sweep and (sweep["method"] == "bayes" or "early_terminate" in sweep):
        raise InputError("metric is missing. A Bayesian search and early stopping need one.")
    for parameter in parameters:
        if sweep["method"] == "grid" and not parameter.suits_a_grid:
            raise InputError(
                f"parameters.{parameter.name} has no list of values for a grid to go through. "
                "Give it `values`, or use the method random or bayes."
            )


def _fit_arguments(program: str, command: list[str]) -> list[str]:
    """Those after `vdqn fit`, whatever wrappers stand in front of it."""
    words = [program if word == "${program}" else word for word in command]
    for index, word in enumerate(words):
        if PurePath(word).name in ("vdqn", "vdqn_lightning") and words[index + 1 :][:1] == ["fit"]:
            arguments = words[index + 2 :]
            break
    else:
        raise InputError("command must run `vdqn fit`, with one word an item.")
    if [word for word in arguments if "${" in word] != [ARGUMENTS]:
        raise InputError(f"command must have {ARGUMENTS} once after `fit`, and no other macro.")
    return [f"--config={word}" if word == ARGUMENTS else word for word in arguments]
