"""Logging to Weights & Biases. Importing this does not import wandb."""

from vdqn_lightning.training.callbacks.wandb_logging.callback import WandbLogging

__all__ = ["WandbLogging"]
