"""`vdqn evaluate`"""

import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from tqdm import tqdm

from vdqn_lightning.cli.parser import Parser
from vdqn_lightning.config import load_config
from vdqn_lightning.config.section import SettingError
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.system.files import check_output_path


def main(arguments: Sequence[str]) -> int:
    parser = Parser("evaluate", "Play whole episodes with a trained agent.")
    parser.usage = "%(prog)s RUN_DIR|CHECKPOINT [options]"
    parser.add_argument("--episodes", default="10", metavar="N", help="How many to play.")
    parser.add_argument("--epsilon", metavar="E", help="ε, in place of the run's eval.epsilon.")
    parser.add_argument("--seed", metavar="S", help="In place of the run's seed.")
    parser.add_argument("--video", metavar="FILE", help="Film the first: .mp4, .webm or .gif.")
    parser.add_argument("--show_values", action="store_true", help="Draw Q ± σ in the video.")
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")
    parser.add_argument("--trust", action="store_true", help="Import the code that the run names.")
    options = parser.parse_with_agent(arguments)
    flags = {
        "eval.episodes": options.episodes,
        "eval.epsilon": options.epsilon,
        "seed": options.seed,
    }
    try:
        checked = load_config(overrides={k: v for k, v in flags.items() if v is not None})
    except InputError as error:
        raise InputError(f"--{str(error).removeprefix('eval.')}") from None
    if checked.eval.episodes is None:
        raise SettingError("--episodes", "must be a whole number")
    if options.show_values and options.video is None:
        raise InputError("--show_values needs --video FILE to draw in.")
    if options.video is not None:
        from vdqn_lightning.rollout.video import CODECS

        check_output_path(options.video, "video", CODECS)

    from vdqn_lightning.runs.checkpoint import Checkpoint
    from vdqn_lightning.trained.agent import play

    checkpoint = Checkpoint.find(options.source)
    with (
        redirect_stdout(sys.stderr),  # what an environment prints is no part of the result
        tqdm(total=1.0, disable=None, leave=False, bar_format="{l_bar}{bar}| {remaining}") as bar,
    ):

        def show(fraction: float) -> None:
            bar.update(fraction - bar.n)

        scores = play(
            checkpoint,
            checked.eval.episodes,
            options.epsilon and checked.eval.epsilon,
            options.seed and checked.seed,
            options.video,
            options.trust,
            show,
            options.show_values,
        )
    if options.json:
        result = {
            "checkpoint": str(checkpoint.path),
            "agent_steps": checkpoint.agent_steps,
            "episodes": len(scores.returns),
            "return_mean": scores.return_mean,
            "return_std": scores.return_std,
            "returns": scores.returns,
            "lengths": scores.lengths,
        }
        print(json.dumps(result))
    else:
        count = len(scores.returns)
        print(f"{checkpoint.path}, from step {checkpoint.agent_steps:,}")
        print(
            f"Return {scores.return_mean:.2f} ± {scores.return_std:.2f} (standard deviation) "
            f"over {count} episode{'s' * (count > 1)} of {checkpoint.config.env.id}"
        )
    return 0
