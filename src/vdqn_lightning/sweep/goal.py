"""A sweep's `metric` and `early_terminate`."""

from typing import Any

from vdqn_lightning.config import Config
from vdqn_lightning.config.scalars import to_truth
from vdqn_lightning.core.errors import InputError, nearest
from vdqn_lightning.core.games import game_key, reference_scores
from vdqn_lightning.sweep.fields import above, number, one_of, positive_count, read_fields, text

METRICS = (
    "agent_steps",
    "frames",
    "updates",
    "train/episode_return",
    "train/episode_steps",
    "train/episodes",
    "train/success_rate",
    "loss/total",
    "loss/q",
    "loss/sigma",
    "value/q_mean",
    "value/sigma_mean",
    "value/td_abs_mean",
    "explore/epsilon",
    "explore/nongreedy_rate",
    "replay/size",
    "replay/beta",
    "eval/return_mean",
    "eval/return_std",
    "eval/episodes",
    "eval/return_best",
    "eval/human_normalized",
    "time/agent_steps_per_second",
)


def read_metric(given: object) -> dict[str, Any]:
    readers = {
        "name": text,
        "goal": one_of("maximize", "minimize"),
        "target": number,
        "impute": one_of("latest", "best", "worst"),
        "impute_while_running": one_of("latest", "best", "worst", "false"),
    }
    # Left out, the goal is to minimize, and the sweep would seek the worst agent.
    return read_fields("metric", given, readers, required=("name", "goal"))


def read_early_terminate(given: object) -> dict[str, Any]:
    readers = {
        "type": one_of("hyperband"),
        "min_iter": positive_count,
        "max_iter": positive_count,
        "s": positive_count,
        "eta": above(1),
        "strict": to_truth,
    }
    rule = read_fields("early_terminate", given, readers, required=("type",))
    if not ({"max_iter", "s"} <= rule.keys() if "max_iter" in rule else "min_iter" in rule):
        raise InputError("early_terminate needs min_iter, or else max_iter and s.")
    return rule


def require_logged(metric: str, config: Config) -> None:
    """Refuse a metric that a run with this config never logs."""
    if metric not in METRICS:
        if config.trainer.callbacks:  # they may log it
            return
        hint = nearest(metric, METRICS) or f" The metrics: {', '.join(METRICS)}."
        raise InputError(f"metric.name {metric[:80]} is not a metric that vdqn logs.{hint}")
    evaluates = 0 < config.eval.every_steps <= config.train.total_steps
    has_reference = game_key(config.env.id) in reference_scores("paper")
    if metric.startswith("eval/") and not evaluates:
        cause = "eval.every_steps is 0 or exceeds train.total_steps"
    elif metric == "eval/human_normalized" and not has_reference:
        cause = f"{config.env.id} is not one of the paper's games"
    elif "sigma" in metric and config.loss.sigma == "none":
        cause = "loss.sigma is none"
    else:
        return
    raise InputError(f"metric.name {metric} is never logged, since {cause}.")
