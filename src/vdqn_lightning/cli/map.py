"""`vdqn map`"""

import re

from vdqn_lightning.cli.parser import Parser
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.files import check_output_path


def main(arguments: list[str]) -> int:
    parser = Parser(
        "map",
        "Draw the visits in a run's stored replay, and its last Q and σ there. "
        "One-hot observations are drawn as their square grid.",
    )
    parser.add_argument("run", metavar="RUN_DIR", help="A run's folder.")
    parser.add_argument(
        "--axes",
        default="0,1",
        help="Two places in the observation: across, up.",
    )
    parser.add_argument("--out", required=True, metavar="FILE", help="A .png, .pdf or .svg file.")
    parser.add_argument("--trust", action="store_true", help="Import the torso that the run names.")
    options = parser.parse_args(arguments)
    found = re.fullmatch(r"[\[(\s]*(\d{1,9})[,\s]+(\d{1,9})[\])\s]*", options.axes)
    if not found or int(found[1]) == int(found[2]):
        raise InputError(f"--axes takes two different places, such as 0,1; not {options.axes!r}.")
    path = check_output_path(options.out, "map", [".png", ".pdf", ".svg"])

    from vdqn_lightning.trained.visit_map import draw_map

    draw_map(RunFolder(options.run), list(map(int, found.groups())), path, options.trust)
    return 0
