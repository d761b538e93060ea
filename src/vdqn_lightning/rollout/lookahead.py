"""The values for the next step's actions, computed while the host is busy with this step."""

from collections.abc import Callable

import torch
from torch import Tensor

from vdqn_lightning.accel.cuda import Cuda, Graph
from vdqn_lightning.accel.precision import refresh_copies
from vdqn_lightning.agents.dqn.network import QNetwork
from vdqn_lightning.core.spec import Array


class Lookahead:
    """The device gets this work before the updates that the step owes. It is then busy with
    those while the emulators run, and the actions come from weights that are one step old.
    """

    def __init__(self, network: QNetwork, count: int, cuda: Cuda) -> None:
        self._network, self._cuda = network, cuda
        self._weights = list(network.parameters())
        shape, dtype = network.spec.observation_shape, getattr(torch, network.spec.dtype)
        self._observations = torch.zeros((count, *shape), dtype=dtype, device=cuda.device)
        self._graph = Graph(cuda, self._work)

    def start(self, observations: Array) -> Callable[[], Array]:
        """Returns what waits for Q and, if there is one, |σ|: [1 or 2, count, heads, actions]."""
        self._observations.copy_(self._cuda.pinned(observations), non_blocking=True)
        refresh_copies(self._weights)
        return self._graph.launch()

    @torch.no_grad()
    def _work(self) -> Tensor:
        values = self._network(self._observations, with_value=False)
        return torch.stack([values.q] if values.sigma is None else [values.q, values.sigma.abs()])
