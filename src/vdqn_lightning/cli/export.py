"""`vdqn export`"""

from importlib.util import find_spec

from vdqn_lightning.cli.parser import Parser
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.system.files import check_output_path


def main(arguments: list[str]) -> int:
    parser = Parser("export", "Write a trained agent as one ONNX file.")
    parser.add_argument("source", help="A checkpoint, or a run's folder for its best or last one.")
    parser.add_argument("--out", required=True, metavar="FILE.onnx", help="The file to write.")
    parser.add_argument("--trust", action="store_true", help="Import the torso that the run names.")
    options = parser.parse_args(arguments)
    if not all(map(find_spec, ("onnx", "onnx_ir", "onnxscript"))):
        raise InputError("Exporting needs the extra `onnx`:\n  pip install onnx onnxscript")
    path = check_output_path(options.out, "model", [".onnx"])

    from vdqn_lightning.runs.checkpoint import Checkpoint
    from vdqn_lightning.trained.export import export_onnx

    export_onnx(Checkpoint.find(options.source), path, options.trust)
    return 0
