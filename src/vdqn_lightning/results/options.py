"""What a report is asked for."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from vdqn_lightning.config.scalars import shown, to_count
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results.stats.scores import SCORES, TRAINING


@dataclass(frozen=True)
class Options:
    paper: bool = False
    reference: str = "paper"  # A built-in table, or the name of a file.
    score_by: str = "final"
    baseline: str | None = None
    methods: list[str] = field(default_factory=list)
    at_steps: int | None = None
    smooth: int | None = None


def checked(**options: Any) -> dict[str, Any]:
    """Those of the options that are given, as `Options` holds them."""
    given = {key: value for key, value in options.items() if value is not None}
    if given.get("score_by", "final") not in SCORES.keys() - {TRAINING}:
        wrong = shown(given["score_by"])
        raise InputError(f"--score_by must be final, area, best or last, not {wrong}.")
    if "reference" in given:
        given["reference"] = os.fspath(given["reference"])
    if (names := given.get("methods")) is not None:
        # A grid's label has commas inside its parentheses.
        names = re.split(r",(?![^(]*\))", names) if isinstance(names, str) else names
        given["methods"] = list(dict.fromkeys(map(str.strip, names)))
    for key in given.keys() & {"at_steps", "smooth"}:
        try:
            given[key] = to_count(given[key])
            if given[key] < 1:
                raise ValueError("must be at least 1")
        except ValueError as error:
            raise InputError(f"--{key} {error}.") from None
    return given
