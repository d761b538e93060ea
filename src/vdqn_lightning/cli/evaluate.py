"""`vdqn evaluate`"""

import json
import sys
from contextlib import redirect_stdout

from vdqn_lightning.cli.parser import Parser
from vdqn_lightning.config.scalars import Plain
from vdqn_lightning.core.wording import counted

_ASKED = ("episodes", "epsilon", "seed", "video", "trust", "show_values")


def main(arguments: list[str]) -> int:
    parser = Parser("evaluate", "Play whole episodes with a trained agent.")
    parser.add_argument("source", help="A checkpoint, or a run's folder for its best or last one.")
    parser.add_argument("--episodes", default="10", metavar="N", help="How many to play.")
    parser.add_argument("--epsilon", metavar="E", help="ε, in place of the run's eval.epsilon.")
    parser.add_argument("--seed", metavar="S", help="In place of the run's seed.")
    parser.add_argument(
        "--env_kwargs", metavar="YAML", help="Laid over the run's arguments, as in '{level: 3}'."
    )
    parser.add_argument("--video", metavar="FILE", help="Film the first: .mp4, .webm or .gif.")
    parser.add_argument("--show_values", action="store_true", help="Draw Q ± σ in the video.")
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")
    parser.add_argument("--trust", action="store_true", help="Import the code that the run names.")
    options = parser.parse_args(arguments)
    if options.show_values and not options.video:
        parser.error("--show_values needs --video FILE to draw in")

    from vdqn_lightning.runs.checkpoint import Checkpoint
    from vdqn_lightning.trained.agent import evaluate

    checkpoint = Checkpoint.find(options.source)
    asked = {name: options[name] for name in _ASKED}
    if options.env_kwargs is not None:
        asked["env_kwargs"] = Plain(options.env_kwargs)
    with redirect_stdout(sys.stderr):  # what an environment prints is no part of the result
        scores = evaluate(checkpoint, **asked)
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
        print(f"{checkpoint.path}, from step {checkpoint.agent_steps:,}")
        percent = checkpoint.config.human_normalized(checkpoint.spec.game, scores.return_mean)
        print(
            f"Return {scores.return_mean:.2f} ± {scores.return_std:.2f} (standard deviation) "
            f"over {counted(len(scores.returns), 'episode')} of {checkpoint.config.env.id}"
            + ("" if percent is None else f", human-normalized {percent:z.0f}%")
        )
    return 0
