"""Variance-guided exploration: V-DQN, TD-DQN and DDQN on Lightning."""

import importlib
import sys
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

if sys.platform == "win32":  # Run folders need POSIX locks and signals.
    _is_command = PureWindowsPath(sys.argv[0]).stem in ("vdqn", "-m")
    raise (SystemExit if _is_command else ImportError)(
        "vdqn does not run on Windows itself, so install it inside WSL (`wsl --install`)."
    )

from vdqn_lightning.config import Config, load_config
from vdqn_lightning.core.errors import InputError, RunError

if TYPE_CHECKING:
    from vdqn_lightning.envs.gym.view import make_env as make_env
    from vdqn_lightning.rollout.dataset import ExperienceDataset as ExperienceDataset
    from vdqn_lightning.suite.runner import compare as compare
    from vdqn_lightning.trained.agent import evaluate as evaluate
    from vdqn_lightning.trained.agent import load_policy as load_policy
    from vdqn_lightning.training.callbacks.epsilon_warmup import EpsilonWarmup as EpsilonWarmup
    from vdqn_lightning.training.callbacks.evaluation import FrozenEvaluation as FrozenEvaluation
    from vdqn_lightning.training.callbacks.target_sync import TargetSync as TargetSync
    from vdqn_lightning.training.fit import fit as fit
    from vdqn_lightning.training.fit import resume as resume
    from vdqn_lightning.training.module import VDQNModule as VDQNModule
    from vdqn_lightning.training.wandb import WandbLogging as WandbLogging

# Imported on first use, so that `vdqn --help` and a config error do not wait for torch.
_HOMES = {
    "EpsilonWarmup": "training.callbacks.epsilon_warmup",
    "ExperienceDataset": "rollout.dataset",
    "FrozenEvaluation": "training.callbacks.evaluation",
    "TargetSync": "training.callbacks.target_sync",
    "VDQNModule": "training.module",
    "WandbLogging": "training.wandb",
    "compare": "suite.runner",
    "evaluate": "trained.agent",
    "fit": "training.fit",
    "load_policy": "trained.agent",
    "make_env": "envs.gym.view",
    "resume": "training.fit",
}
__all__ = ["Config", "InputError", "RunError", "load_config", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
