"""Tabular Variance Estimation on CartPole: sections 4.1 and 5.1 and appendix B of the paper."""

from vdqn_lightning.tabular.config import load_tabular_config
from vdqn_lightning.tabular.experiment import run_tabular
from vdqn_lightning.tabular.variance import weighted_sigma

__all__ = ["load_tabular_config", "run_tabular", "weighted_sigma"]
