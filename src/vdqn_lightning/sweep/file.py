"""From a sweep file to the checked sweep that W&B is given."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from vdqn_lightning.config import yaml_io
from vdqn_lightning.config.loading import Source, find_config
from vdqn_lightning.config.scalars import infer
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.sweep.goal import metric_name
from vdqn_lightning.sweep.parameters import read_parameters
from vdqn_lightning.sweep.trials import ARGUMENTS, Command, check_trials

_AS_WRITTEN = ("name", "description", "project", "entity", "program", "command", "parameters")


def load_sweep(source: Source, parse_fit: Callable[[list[str]], Command]) -> dict[str, Any]:
    """The sweep, with its numbers as numbers. `parse_fit` reads the arguments of `vdqn fit`.

    Only the trials are checked. Whether the rest is a valid sweep is for W&B to say.
    """
    path = find_config(source, "sweeps")
    sweep = yaml_io.read_mapping(path)
    try:
        sweep |= {field: infer(value) for field, value in sweep.items() if field not in _AS_WRITTEN}
        parameters = read_parameters(sweep.get("parameters"))
        for parameter in parameters:
            if sweep.get("method") == "grid" and not parameter.suits_a_grid:
                raise InputError(
                    f"parameters.{parameter.name} has no list of values for a grid to go through. "
                    "Give it `values`, or use the method random or bayes."
                )
        check_trials(parse_fit(_fit_arguments(sweep)), parameters, metric_name(sweep))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return sweep | {"parameters": {parameter.name: parameter.spec for parameter in parameters}}


def _fit_arguments(sweep: dict[str, Any]) -> list[str]:
    """Those after `vdqn fit`, whatever wrappers stand in front of it."""
    command = sweep["command"] if isinstance(sweep.get("command"), list) else []
    words = [str(sweep.get("program") if word == "${program}" else word) for word in command]
    for index, word in enumerate(words):
        if PurePath(word).name in ("vdqn", "vdqn_lightning") and words[index + 1 :][:1] == ["fit"]:
            arguments = words[index + 2 :]
            break
    else:
        raise InputError("command must run `vdqn fit`, with one word an item.")
    if [word for word in arguments if "${" in word] != [ARGUMENTS]:
        raise InputError(f"command must have {ARGUMENTS} once after `fit`, and no other macro.")
    return [f"--config={word}" if word == ARGUMENTS else word for word in arguments]
