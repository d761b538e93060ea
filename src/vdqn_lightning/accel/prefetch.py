"""The network's outputs for the next step, computed while the host is busy with this one."""

from collections.abc import Callable

import torch
from torch import Tensor

from vdqn_lightning.accel.cuda import Cuda, Graph
from vdqn_lightning.core.spec import Array
from vdqn_lightning.nets.network import Network
from vdqn_lightning.nets.precision import refresh_copies


class Prefetcher:
    """The device gets this work before the updates that the step owes. It is then busy with
    those while the emulators run, and the actions come from weights that are one step old.
    """

    def __init__(self, network: Network, cuda: Cuda) -> None:
        self._network, self._cuda = network, cuda
        self._weights = list(network.parameters())
        self._observations: Tensor | None = None  # the graph reads from this address
        self._graph = Graph(cuda, self._work)

    def start(self, observations: Array) -> Callable[[], Array]:
        """Returns a function that waits for the outputs."""
        pinned = self._cuda.pinned(observations)
        if self._observations is None:
            self._observations = torch.empty_like(pinned, device=self._cuda.device)
        self._observations.copy_(pinned, non_blocking=True)
        refresh_copies(self._weights)
        return self._graph.launch()

    @torch.no_grad()
    def _work(self) -> Tensor:
        assert self._observations is not None
        return self._network.acting_outputs(self._observations)
