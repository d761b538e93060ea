"""`vdqn compare`: a suite of four methods on one task, and its report."""

from collections.abc import Sequence
from pathlib import Path

import shtab

from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.suite.compare import CompareFlags, load_comparison
from vdqn_lightning.system.messages import say, warn


def main(arguments: Sequence[str]) -> int:
    call = parse_settings(_parser(), CompareFlags, arguments)
    options = call.options
    if not (call.sources or call.overrides.keys() & {"env.id", "games"}):
        raise InputError("Name the task, as in `vdqn compare --config acrobot --out DIR`.")
    comparison = load_comparison(call.sources, call.overrides)
    if options.print_config:
        print(comparison.task.to_yaml(), end="")
        return 0
    if not options.out:
        raise InputError("Name the folder for the runs and the report, with --out DIR.")
    out = Path(options.out).expanduser()
    suite = comparison.suite(out / "runs")

    from vdqn_lightning.results.report import build_report, check_request
    from vdqn_lightning.suite import driver

    scoring = {name: options[name] for name in ("score_by", "reference", "smooth")}
    check_request(out, **scoring)
    if options.dry_run:
        driver.dry_run(suite)
        return 0
    said: set[str] = set()
    finished = driver.run_suite(suite, said)
    try:
        report = build_report(suite.root, **scoring)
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
        "Say whether σ helps on a task: run V-DQN, TD-DQN, DDQN and the control (c = 0) from its "
        "config, or their SAC forms, and write their report. "
        "Run it again to go on, or with more seeds.",
    )
    parser.usage = "%(prog)s --config FILE|PRESET --out DIR [options]"
    parser.add_argument(
        "--out", metavar="DIR", help="The folder for the report. The runs go to DIR/runs."
    ).complete = shtab.DIRECTORY
    parser.add_argument(
        "--score_by",
        default="final",
        metavar="final|area|last|best",
        help="A run's score; `final` is the mean of its last few evaluations.",
    )
    parser.add_argument(
        "--reference", metavar="paper|noop|FILE.csv", help="Reference scores, as in `vdqn report`."
    ).complete = shtab.FILE
    parser.add_argument("--smooth", metavar="N", help="Smooth curves over N evaluations.")
    parser.add_argument(
        "--dry_run", action="store_true", help="Check and list the runs, with memory and disk."
    )
    return parser
