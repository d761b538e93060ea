"""The settings that older releases stored, converted as they are read."""

import copy
from typing import Any

Tree = dict[str, Any]


def config_tree(stored: Tree) -> Tree:
    """A run's whole config, nested as in `config.yaml`. Its values may still be text."""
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
