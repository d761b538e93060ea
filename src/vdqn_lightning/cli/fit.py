"""`vdqn fit`"""

from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.config import Config, load_config
from vdqn_lightning.config.presets import RUN_KINDS, find_config, presets
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.runs import stored
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.messages import warn
from vdqn_lightning.system.signals import deferring_stops


def main(arguments: list[str]) -> int:
    parser = Parser(
        "fit", "Train an agent, or resume a run. Counts may be written 1e6 or 1M.", RUN_KINDS
    )
    parser.add_argument("--resume", metavar="RUN_DIR", help="Go on with this run.")
    parser.add_argument("--trust", action="store_true", help="Import what the resumed run names.")
    call = parse_settings(parser, Config, arguments)
    plan = None
    if call.options.resume is not None:
        folder = RunFolder(call.options.resume)
        plan = stored.plan_resume(folder, call.sources, call.overrides, call.options.trust)
        config = plan.config
    elif arguments:
        config = load_config(call.sources, overrides=call.overrides)
        _check_order(call.sources)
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


def _check_order(sources: list[str]) -> None:
    """Warn of a shipped task that would undo the method or the modifier before it."""
    kinds = {file: kind for kind in RUN_KINDS for file in presets(kind).values()}
    overlay = None
    for file in (find_config(source).resolve() for source in sources):
        if kinds.get(file) in ("methods", "modifiers"):
            overlay = file.stem
        elif file in kinds and overlay:
            warn(f"{file.stem} overrides {overlay}. Put --config {overlay} after it.")
