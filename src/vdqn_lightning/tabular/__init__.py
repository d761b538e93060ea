"""Tabular Variance Estimation on CartPole: sections 4.1 and 5.1 and appendix B of the paper."""

import importlib
from typing import TYPE_CHECKING, Any

from vdqn_lightning.tabular.config import load_tabular_config

if TYPE_CHECKING:
    from vdqn_lightning.tabular.experiment import run_tabular
    from vdqn_lightning.tabular.variance import weighted_sigma

__all__ = ["load_tabular_config", "run_tabular", "weighted_sigma"]

# Loaded on first use, so that a config error does not wait for Numba.
_HOMES = {"run_tabular": "experiment", "weighted_sigma": "variance"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
