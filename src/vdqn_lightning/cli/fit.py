"""`vdqn fit`"""

from collections.abc import Sequence
from pathlib import Path

import shtab

from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.config import Config, load_config
from vdqn_lightning.config.loading import find_config, presets_folder
from vdqn_lightning.config.overlays import METHOD_OVERLAYS
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.runs import stored
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.messages import warn
from vdqn_lightning.system.signals import deferring_stops

_OVERLAYS = ("author_code", "gpu", "short", "sticky", *METHOD_OVERLAYS)


def main(arguments: Sequence[str]) -> int:
    parser = Parser("fit", "Train an agent, or resume a run. Counts may be written 1e6 or 1M.")
    parser.add_argument(
        "--resume", metavar="RUN_DIR", help="Go on with this run."
    ).complete = shtab.DIRECTORY
    parser.add_argument("--trust", action="store_true", help="Import what the resumed run names.")
    call = parse_settings(parser, Config, arguments)
    plan = None
    if call.options.resume is not None:
        folder = RunFolder(call.options.resume)
        plan = stored.plan_resume(folder, call.sources, call.overrides, call.options.trust)
        config = plan.config
    elif arguments:
        _check_presets([find_config(source) for source in call.sources])
        config = load_config(call.sources, overrides=call.overrides)
    else:
        raise InputError("Say what to train, as in `vdqn fit --config vdqn_atari` (or `smoke`).")
    if call.options.print_config:
        print(config.to_yaml(), end="")
        return 0

    with deferring_stops():  # from before the slow import
        from vdqn_lightning.training.fit import fit, run_plan

        run = run_plan(plan) if plan else fit(config)
    print(run.dir)
    return 0


def _check_presets(files: Sequence[Path]) -> None:
    overlay = None
    for name in (file.stem for file in files if file.resolve().parent == presets_folder()):
        if name == "cartpole_tabular":
            raise InputError(f"{name} is a preset of `vdqn tabular`.")
        if name in _OVERLAYS:
            overlay = name
        elif overlay:
            warn(f"{name} overrides the overlay {overlay}. Put --config {overlay} after it.")
