"""`vdqn compare`: several methods on one task, tuned if asked, and their report."""

from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.cli.report import SCORING
from vdqn_lightning.config.presets import RUN_KINDS
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.suite.compare import CompareFlags, load_comparison


def main(arguments: list[str]) -> int:
    call = parse_settings(_parser(), CompareFlags, arguments)
    options = call.options
    if not (call.sources or call.overrides.keys() & {"env.id", "games"}):
        raise InputError("Name the task, as in `vdqn compare --config acrobot --out DIR`.")
    comparison = load_comparison(call.sources, call.overrides, options.methods)
    if options.print_config:
        print(comparison.task_config().to_yaml(), end="")
        return 0
    if not options.out:
        raise InputError("Name the folder for the runs and the report, with --out DIR.")
    if options.tune is not None and options.tune < 1:
        raise InputError(f"--tune must be at least 1, not {options.tune}.")

    from vdqn_lightning.suite.runner import ComparisonRunner

    scoring = {name: options[name] for name in SCORING}
    runner = ComparisonRunner(comparison, options.out, options.tune or 0, scoring)
    if options.dry_run:
        runner.dry_run()
        return 0
    _, finished = runner.run()
    return 0 if finished else 1


def _parser() -> Parser:
    parser = Parser(
        "compare",
        "Run several methods on one task, and write their report. By default these are V-DQN, "
        "TD-DQN, DDQN and the control (c = 0), or their SAC forms. "
        "Run it again to go on, or with more seeds.",
        RUN_KINDS,
    )
    parser.add_argument("--out", metavar="DIR", help="For the report, with the runs in DIR/runs.")
    parser.add_argument(
        "--methods",
        metavar="A,B,...",
        help="Presets, files and `all`. The first is judged against each of the others.",
    )
    parser.add_argument("--tune", type=int, metavar="N", help="Tune each method in N trials first.")
    for name, (metavar, help) in SCORING.items():
        parser.add_argument(f"--{name}", metavar=metavar, help=help)
    parser.set_defaults(score_by="final")
    parser.add_argument("--dry_run", action="store_true", help="List the runs and what they need.")
    return parser
