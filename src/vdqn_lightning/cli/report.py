"""`vdqn report`: run folders in, tables and figures out."""

from collections.abc import Sequence

from vdqn_lightning.cli.parser import Parser
from vdqn_lightning.core.errors import InputError


def main(arguments: Sequence[str]) -> int:
    parser = Parser("report", "Turn run folders into the paper's tables and figures.")
    parser.usage = "%(prog)s [RUNS_DIR ...] [--paper] --out DIR [options]"
    parser.add_argument(
        "folders", nargs="*", metavar="RUNS_DIR", help="Folders with runs at any depth."
    )
    parser.add_argument("--out", metavar="DIR", help="The folder to write the report to.")
    parser.add_argument("--paper", action="store_true", help="Add the paper's published scores.")
    parser.add_argument(
        "--score_by", default="best", metavar="best|last", help="The evaluation that scores a run."
    )
    parser.add_argument(
        "--reference",
        default="paper",
        metavar="paper|noop",
        help="The random and human scores: the paper's, or the usual ones for no-op starts.",
    )
    parser.add_argument(
        "--baseline", metavar="LABEL", help="The method to compare with, in place of DDQN."
    )
    parser.add_argument(
        "--at_steps",
        metavar="N",
        help="Report each run as it stood at N agent steps, and leave out shorter runs.",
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
        at_steps=options.at_steps,
    )
    page = report.write(options.out)
    print(f"{report}\n\nWrote {page}")
    return 0
