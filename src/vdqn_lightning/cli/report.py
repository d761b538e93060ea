"""`vdqn report`: run folders in, tables and figures out."""

from collections.abc import Sequence

from vdqn_lightning.cli.parser import Parser
from vdqn_lightning.core.errors import InputError


def main(arguments: Sequence[str]) -> int:
    parser = Parser("report", "Turn run folders into verdicts, tables and figures.")
    parser.usage = "%(prog)s [RUNS_DIR ...] [--paper] --out DIR [options]"
    parser.add_argument(
        "folders",
        nargs="*",
        metavar="RUNS_DIR",
        help="Folders with runs at any depth, or one with a report's scores.csv and curves.csv.",
    )
    parser.add_argument("--out", metavar="DIR", help="The folder to write the report to.")
    parser.add_argument("--paper", action="store_true", help="Add the paper's published scores.")
    parser.add_argument(
        "--score_by",
        metavar="final|area|last|best",
        help="A run's score: the mean of its last few evaluations (the default), the mean of all, "
        "its last, or its best.",
    )
    parser.add_argument(
        "--reference",
        metavar="paper|noop|FILE.csv",
        help="The random and human scores: the paper's (the default), the usual ones for no-op "
        "starts, or a file with the columns game,random,human.",
    )
    parser.add_argument(
        "--smooth",
        metavar="N",
        help="Smooth curves over N evaluations; by default a twentieth of the curve, up to 10.",
    )
    parser.add_argument(
        "--baseline", metavar="LABEL", help="The method to compare with, in place of DDQN."
    )
    parser.add_argument(
        "--methods",
        metavar="A,B,C",
        help="Only these methods, in this order. The first is judged against each of the others.",
    )
    parser.add_argument(
        "--at_steps",
        metavar="N",
        help="Report each run as it stood at N agent steps. One that fell short has failed.",
    )
    options = parser.parse_args(list(arguments))
    if not options.out:
        raise InputError("Name the folder to write the report to, with --out DIR.")

    from vdqn_lightning.results import build_report

    report = build_report(
        options.folders or (),
        paper=options.paper,
        reference=options.reference,
        score_by=options.score_by,
        baseline=options.baseline,
        methods=options.methods,
        at_steps=options.at_steps,
        smooth=options.smooth,
    )
    page = report.write(options.out)
    print(f"{report}\n\nWrote {page}")
    return 0
