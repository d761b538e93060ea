"""What flows from the replay to the loss."""

from typing import NamedTuple

from torch import Tensor


class Batch(NamedTuple):
    observation: Tensor  # [batch, *observation_shape]
    action: Tensor  # [batch], counted from 0; for a Box, [batch, size] from -1 to 1
    reward: Tensor  # [batch], the discounted sum over the transition's k steps
    discount: Tensor  # [batch], 0 at a true end and γᵏ otherwise
    next_observation: Tensor  # [batch, *observation_shape], k steps later
    mask: Tensor  # [batch, heads], 1 where the head learns from the transition
    weight: Tensor  # [batch], importance weights
    number: Tensor  # [batch], which no other transition now in any rank's replay has
    bonus: Tensor  # [batch, actions], the observation's novelty; to an algorithm's loss, its b
    next_bonus: Tensor  # [batch, actions]
    next_allowed: Tensor  # [batch, actions], the next action mask; [batch, 0] without masks
