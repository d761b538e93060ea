"""Copies from the host to a device, for which the host does not wait."""

import torch
from torch import Tensor

from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.spec import Array


def staged(tensor: Tensor, device: torch.device) -> Tensor:
    """A host's tensor, in memory that `device` can read by itself. torch keeps it until it has."""
    return tensor.pin_memory() if device.type == "cuda" else tensor.contiguous()


def moved(tensor: Tensor, device: torch.device) -> Tensor:
    # MPS could read the host's memory after it has been freed.
    return staged(tensor, device).to(device, non_blocking=device.type != "mps")


def batch_on(batch: Batch, device: torch.device) -> Batch:
    if batch.observation.device == device:
        return batch
    return Batch._make(moved(tensor, device) for tensor in batch)


def send(values: Array, destination: Tensor) -> None:
    source = staged(torch.from_numpy(values), destination.device)
    destination.copy_(source, non_blocking=not destination.is_mps)
