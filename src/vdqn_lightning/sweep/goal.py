"""Whether the trials log a sweep's `metric`."""

from typing import Any

from vdqn_lightning.config import Config
from vdqn_lightning.core.errors import InputError, nearest
from vdqn_lightning.core.games import game_key, reference_scores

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
    "loss/actor",
    "policy/entropy",
    "policy/temperature",
    "value/q_mean",
    "value/sigma_mean",
    "value/td_abs_mean",
    "explore/c",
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


def metric_name(sweep: dict[str, Any]) -> str | None:
    if "metric" not in sweep:
        if sweep.get("method") == "bayes" or "early_terminate" in sweep:
            raise InputError("metric is missing. A Bayesian search and early stopping need one.")
        return None
    # Without a goal W&B minimizes, and the sweep would seek the worst agent.
    if not (isinstance(metric := sweep["metric"], dict) and {"name", "goal"} <= metric.keys()):
        raise InputError("metric needs a name and a goal: {name: eval/return_best, goal: maximize}")
    return str(metric["name"])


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
    elif ("sigma" in metric or metric == "explore/c") and config.loss.sigma == "none":
        cause = "loss.sigma is none"
    elif metric.startswith(("policy/", "loss/actor")) and not config.has_actor:
        cause = f"algorithm is {config.algorithm}"
    else:
        return
    raise InputError(f"metric.name {metric} is never logged, since {cause}.")
