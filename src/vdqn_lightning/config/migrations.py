"""The settings that older releases stored, converted as they are read."""

import copy
import json
import re
from contextlib import suppress
from typing import Any

from vdqn_lightning.config.scalars import to_count, to_number

Tree = dict[str, Any]


def config_tree(stored: Tree) -> Tree:
    """A run's whole config, nested as in `config.yaml`. Its values may still be text."""
    return _with_bonus_per_reward(_with_method_and_point(_to_format_3(stored)))


def split_label(label: str) -> tuple[str, Tree]:
    """The method and the point of a grid, which formats 1 to 3 stored only inside the label."""
    if not (match := re.fullmatch(r"(.+?) \(([\w.]+=.*)\)'*", label)):
        return label, {}
    point = dict(part.split("=", 1) for part in re.split(r", (?=[\w.]+=)", match[2]))
    for key, text in point.items():
        with suppress(ValueError, RecursionError):  # A word was written without quotes.
            point[key] = json.loads(text, parse_constant=str)
    return match[1], point


def _with_method_and_point(stored: Tree) -> Tree:
    match stored:
        case {"run": {"label": str(label), "if_exists": _} as run, "trainer": {"callbacks": _}}:
            method, point = split_label(label)
            if point and "method" not in run:
                return stored | {"run": run | {"method": method, "point": point}}
    return stored


def _with_bonus_per_reward(stored: Tree) -> Tree:
    """Formats 1 to 3, which lack `trainer.compile`, added one bonus to a whole n-step return."""
    match stored:
        case {
            "run": {"if_exists": _},
            "loss": {"gamma": gamma, "n_step": steps},
            "explore": {"reward_bonus": bonus} as explore,
            "trainer": {"cuda_graphs": _, "callbacks": _} as trainer,
        } if "compile" not in trainer:
            with suppress(ValueError, OverflowError):  # The schema names a bad value.
                horizon = sum(to_number(gamma) ** k for k in range(min(to_count(steps), 1000)))
                weight = to_number(bonus) / max(horizon, 1)
                return stored | {"explore": explore | {"reward_bonus": weight}}
    return stored


def _to_format_3(stored: Tree) -> Tree:
    match stored:  # A config holds no version, but only formats 1 and 2 have the first key alone.
        case {"env": {"atari": {"workers": workers}} as env, "train": {"total_steps": total}} if (
            "workers" not in env and str(total).isdigit()
        ):
            tree, total = copy.deepcopy(stored), int(total)
        case _:
            return stored
    del tree["env"]["atari"]["workers"]
    tree["env"]["workers"] = 0 if str(workers).lower() == "false" else None
    # These formats wrote out the length of a decay that followed the run's, where null now stays.
    for section, key, followed in (
        ("optim", "lr_decay_steps", total),
        ("explore", "c_decay_steps", total),
        ("explore", "epsilon_decay_steps", total // 5 if total // 5 < 250_000 else None),
    ):
        if isinstance(keys := tree.get(section), dict) and str(keys.get(key)) == str(followed):
            keys[key] = None
    return tree


def naming_settings(settings: Tree) -> list[Tree]:
    """Whatever else a run with these settings may have made its folder's name from."""
    if settings.get("trainer.cuda_graphs") is False:  # the default, up to format 3
        settings = {key: v for key, v in settings.items() if key != "trainer.cuda_graphs"}
    return [settings, settings | {"env.atari.workers": True}]
