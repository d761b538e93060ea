"""Logging to Weights & Biases. Importing this does not import wandb."""

from vdqn_lightning.training.wandb.callback import WandbLogging

__all__ = ["WandbLogging"]
