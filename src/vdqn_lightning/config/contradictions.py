"""The combinations of keys from several sections that cannot work."""

import operator
from typing import TYPE_CHECKING

from vdqn_lightning.config.algorithms import ALGORITHMS
from vdqn_lightning.config.section import SettingError, keys

if TYPE_CHECKING:
    from vdqn_lightning.config.schema import Config


def refuse_contradictions(config: "Config") -> None:
    _refuse_foreign_keys(config)
    train, capacity = config.train, config.replay.capacity
    for key, value, limit_key, limit in (
        ("train.prefill_steps", train.prefill_steps, "train.total_steps", train.total_steps),
        ("train.prefill_steps", train.prefill_steps, "replay.capacity", capacity),
        ("train.batch_size", train.batch_size, "replay.capacity", capacity),
        ("env.count", config.env.count or 1, "replay.capacity", capacity),
    ):
        if value > limit:
            raise SettingError(
                key, f"({value:,}) exceeds {limit_key} ({limit:,}). Change one of them."
            )
    through_sigma = {
        "explore.c_end": config.explore.c_end is not None,
        "explore.target_rate": config.explore.target_rate,
        "explore.rule": config.explore.rule != "ucb",
        "explore.count_bonus": config.explore.count_bonus,
        "replay.bonus_weight": config.replay.bonus_weight,
        "loss.sigma_discount": config.loss.sigma_discount,
    }
    if config.loss.sigma == "none" and (used := [k for k, on in through_sigma.items() if on]):
        raise SettingError("loss.sigma", f"is none, but these work through σ: {', '.join(used)}")
    if config.replay.bonus_weight and not (config.explore.count_bonus and config.replay.alpha):
        raise SettingError("replay.bonus_weight", "needs explore.count_bonus and replay.alpha")
    if config.loss.sigma_fades and not config.explore.count_bonus:
        raise SettingError("loss.sigma", f"{config.loss.sigma} needs an explore.count_bonus")
    if config.network.standardize_images and not config.network.normalize_inputs:
        raise SettingError("network.standardize_images", "needs network.normalize_inputs")
    if config.loss.target and config.network.quantiles:
        raise SettingError("loss.target", "gives a mean, so network.quantiles must be 0")
    if config.trainer.cuda_graphs and config.trainer.world_size > 1:
        raise SettingError("trainer.cuda_graphs", "needs a single device")
    if config.trainer.cuda_graphs and config.optim.optimizer != "adam":
        raise SettingError("trainer.cuda_graphs", "needs optim.optimizer to be adam")


def _refuse_foreign_keys(config: "Config") -> None:
    for name, other in ALGORITHMS.items():
        for key in other.own_keys if name != config.algorithm else ():
            value = operator.attrgetter(key)(config)
            if value != keys(type(config))[key].default and (key, value) != ("eval.epsilon", 0):
                baseline = ALGORITHMS[config.algorithm].baseline
                raise SettingError(
                    key,
                    f"is for algorithm {name}, and has no meaning under {config.algorithm}. "
                    f"Leave it out. The method without σ is the overlay {baseline}.",
                )
