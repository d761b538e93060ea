"""`vdqn compare`: several methods on one task, tuned if asked, and their report."""

from pathlib import Path

from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.cli.report import SCORING
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.suite.compare import CompareFlags, load_comparison
from vdqn_lightning.system.messages import say, warn


def main(arguments: list[str]) -> int:
    call = parse_settings(_parser(), CompareFlags, arguments)
    options = call.options
    if not (call.sources or call.overrides.keys() & {"env.id", "games"}):
        raise InputError("Name the task, as in `vdqn compare --config acrobot --out DIR`.")
    comparison = load_comparison(call.sources, call.overrides, options.methods)
    if options.print_config:
        print(comparison.task.to_yaml(), end="")
        return 0
    if not options.out:
        raise InputError("Name the folder for the runs and the report, with --out DIR.")
    if options.tune is not None and options.tune < 1:
        raise InputError(f"--tune must be at least 1, not {options.tune}.")
    out = Path(options.out).expanduser()
    suite = comparison.suite(out / "runs")

    from vdqn_lightning.results.report import build_report, check_request
    from vdqn_lightning.suite import driver
    from vdqn_lightning.suite.tuning import Tuning

    scoring = {name: options[name] for name in SCORING}
    check_request(out, **scoring)
    tuning = Tuning(comparison, options.tune, out) if options.tune else None
    trials, runs = len(tuning.trials) if tuning else 0, len(suite.runs)
    parts = f": {trials:,} for the trials, and then {runs:,}" if tuning else ""
    say(f"This makes {trials + runs:,} runs{parts}.")
    if options.dry_run:
        driver.dry_run(tuning.next_runs() if tuning else suite)
        return 0
    said: set[str] = set()
    finished = driver.run_suite(tuning.run(options.score_by, said) if tuning else suite, said)
    labels = [method.name for method in comparison.methods] if options.methods else None
    try:
        report = build_report(suite.root, methods=labels, **scoring)
    except InputError as error:
        if finished:
            raise
        raise RunError(str(error)) from None
    say(f"Wrote {report.write(out)}")
    for warning in report.warnings:
        if not any(text in warning for text in said):
            warn(warning)
    if not finished:
        warn("Some runs have not finished, so these verdicts may change.")
    print("", *report.conclusions, sep="\n")
    return 0 if finished else 1


def _parser() -> Parser:
    parser = Parser(
        "compare",
        "Run several methods on one task, and write their report. By default these are V-DQN, "
        "TD-DQN, DDQN and the control (c = 0), or their SAC forms. "
        "Run it again to go on, or with more seeds.",
    )
    parser.add_argument("--out", metavar="DIR", help="For the report, with the runs in DIR/runs.")
    parser.add_argument(
        "--methods",
        metavar="A,B,...",
        help="Overlays, files and `all`. The first is judged against each of the others.",
    )
    parser.add_argument("--tune", type=int, metavar="N", help="Tune each method in N trials first.")
    for name, (metavar, help) in SCORING.items():
        parser.add_argument(f"--{name}", metavar=metavar, help=help)
    parser.set_defaults(score_by="final")
    parser.add_argument("--dry_run", action="store_true", help="List the runs and what they need.")
    return parser
