"""What the actor and the dataset ask of an engine. Those in `accel` also make the update."""

from collections.abc import Callable, Iterator

import torch

from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.spec import Array
from vdqn_lightning.nets.network import Network
from vdqn_lightning.replay.buffer import Replay
from vdqn_lightning.system.transfer import moved

Pending = Callable[[], Array]  # It waits for work that a device has begun, and gives the result.


class Engine:
    """This one calls the network as it is, and builds the batches on the host."""

    acts_ahead = False  # whether a step's network outputs are computed before the last's updates
    batches_per_draw = 1  # at most; the later ones of a draw miss the newest priorities

    def __init__(self, network: Network, replay: Replay) -> None:
        self._network, self._replay = network, replay

    @torch.no_grad()
    def start_acting(self, observations: Array, noise: Array) -> Pending:
        """The network's `acting_outputs`."""
        device = self._network.device
        arguments = (moved(torch.from_numpy(array), device) for array in (observations, noise))
        outputs = self._network.acting_outputs(*arguments)
        return lambda: outputs.cpu().numpy()

    def batches(self, slots: Array, weights: Array) -> Iterator[Batch]:
        """One for each row of `slots` and of the importance `weights`, [batches, batch size]."""
        return map(self._replay.batch, slots, weights)
