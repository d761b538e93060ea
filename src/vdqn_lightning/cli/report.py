"""`vdqn report`: run folders in, tables and figures out."""

from vdqn_lightning.cli.parser import Parser

# The options that `vdqn compare` has too, each with its metavar and its help.
SCORING = {
    "score_by": (
        "final|area|last|best",
        "A run's score: the mean of its last few evaluations (the default), the mean of all, "
        "its last, or its best.",
    ),
    "reference": (
        "paper|noop|FILE.csv",
        "The random and human scores: the paper's (the default), the usual ones for no-op "
        "starts, or a file with the columns game,random,human.",
    ),
    "smooth": ("N", "Smooth curves over N evaluations; by default a twentieth of all, up to 10."),
}
_OPTIONS = SCORING | {
    "baseline": ("METHOD", "The method to compare with, in place of DDQN."),
    "methods": (
        "A,B,C",
        "Only these labels, presets, files and `all`. The first is judged against each other one.",
    ),
    "at_steps": ("N", "Report each run as it stood at N steps. One that fell short has failed."),
}


def main(arguments: list[str]) -> int:
    parser = Parser("report", "Turn run folders into verdicts, tables and figures.")
    parser.add_argument(
        "folders",
        nargs="*",
        default=[],
        metavar="RUNS_DIR",
        help="Folders with runs at any depth, or one with a report's scores.csv and curves.csv.",
    )
    parser.add_argument("--out", metavar="DIR", help="The folder to write the report to.")
    parser.add_argument("--paper", action="store_true", help="Add the paper's published scores.")
    for name, (metavar, help) in _OPTIONS.items():
        parser.add_argument(f"--{name}", metavar=metavar, help=help)
    options = parser.parse_args(arguments)
    if not options.out:
        parser.error("Name the folder to write the report to, with --out DIR")

    from vdqn_lightning.results import build_report

    asked = {name: options[name] for name in _OPTIONS}
    report = build_report(options.folders or (), paper=options.paper, **asked)
    print(f"{report}\n\nWrote {report.write(options.out)}")
    return 0
