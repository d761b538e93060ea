"""The update on a CPU, from a recording: as a trace, or compiled."""

import functools
import sys
from collections.abc import Sequence

import torch
from torch import Tensor

from vdqn_lightning.accel.compiler import compiled
from vdqn_lightning.accel.eager_engine import EagerEngine, unpacked
from vdqn_lightning.accel.recording import Function, record, require_equal, restored
from vdqn_lightning.accel.trace import traced
from vdqn_lightning.agents.adam import ClippedAdam
from vdqn_lightning.agents.learner import Learner
from vdqn_lightning.agents.optimizer import clip_gradients
from vdqn_lightning.agents.update import descend_by_adam, gradients
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.errors import describe
from vdqn_lightning.core.spec import Array
from vdqn_lightning.replay.buffer import Replay
from vdqn_lightning.rollout.engine import Pending
from vdqn_lightning.system.messages import say, warn
from vdqn_lightning.system.own_modules import module_of


class RecordedEngine(EagerEngine):
    """It records the acting and the update at their first calls. What cannot be compiled is
    traced, and what cannot be recorded runs eagerly.

    Our Adam is a part of the recording. Another optimizer takes its step after it.
    """

    def __init__(
        self, learner: Learner, replay: Replay, optimizer: torch.optim.Optimizer, compiles: bool
    ) -> None:
        self.name = "compiled" if compiles else "trace"
        self._learner, self._optimizer = learner, optimizer
        self._run_acting: Function | None = None
        self._run_update: Function | None = None
        has_copies = learner.online.compute_dtype == torch.bfloat16
        self._copied_weights = list(learner.online.parameters()) if has_copies else []
        if isinstance(optimizer, ClippedAdam):
            super().__init__(learner, replay, functools.partial(descend_by_adam, optimizer))
        else:
            super().__init__(learner, replay, self._store_gradients)

    def start_acting(self, observations: Array, noise: Array) -> Pending:
        arguments = torch.from_numpy(observations), torch.from_numpy(noise)
        if self._run_acting is None:
            acting = torch.no_grad()(self._network.acting_outputs)
            self._run_acting = self._faster(acting, arguments, state=[])
        return self._run_acting(*arguments).numpy

    def update(self, batch: Batch, inputs: Array) -> Pending:
        arguments = *batch, torch.from_numpy(inputs)
        if self._run_update is None:
            self._run_update = self._faster(self._flat_update, arguments, self._changed_state())
        report = self._run_update(*arguments)
        if not isinstance(self._optimizer, ClippedAdam):
            clip_gradients(self._optimizer, self._learner.config.optim)
            self._optimizer.step()
        elif self._copied_weights:  # A recorded Adam leaves no mark, and the bf16 copies must know.
            torch.autograd.graph.increment_version(self._copied_weights)
        return report.numpy

    def _flat_update(self, *tensors: Tensor) -> Tensor:
        return self._update(Batch._make(tensors[:-1]), unpacked(tensors[-1]))

    def _changed_state(self) -> list[Tensor]:
        """The tensors that the recorded update writes to."""
        weights = [weight for weight in self._network.parameters() if weight.requires_grad]
        if isinstance(self._optimizer, ClippedAdam):
            return weights + [t for state in self._optimizer.state.values() for t in state.values()]
        for weight in weights:
            weight.grad = torch.zeros_like(weight)
        return []

    def _store_gradients(self, loss: Tensor, _learning_rate: Tensor) -> Tensor:
        for weight, gradient in gradients(loss, self._optimizer).items():
            assert weight.grad is not None
            weight.grad.copy_(gradient)
        return torch.zeros_like(loss)  # `clip_gradients` checks the norm.

    def _faster(
        self, function: Function, arguments: Sequence[Tensor], state: list[Tensor]
    ) -> Function:
        while self.name != "eager":
            try:
                return self._from_recording(function, arguments, state)
            except Exception as error:  # Users' code and the compiler can fail in any way.
                self._fall_back(error)
        return function

    def _fall_back(self, error: Exception) -> None:
        message = f"This run is slower, since its {self.name} engine failed ({describe(error)})."
        if self.name == "compiled":
            warn(f"{message} It now rounds otherwise than a compiled run.")
            # Large convolutions gain nothing from a trace, and eager code gives the same bits.
            self.name = "eager" if self._network.convolutional else "trace"
            self._run_acting = self._run_update = None  # A resume would compile neither.
        else:
            say(message)
            self.name = "eager"

    def _from_recording(
        self, function: Function, arguments: Sequence[Tensor], state: list[Tensor]
    ) -> Function:
        before = users_variables(self._learner)
        with restored(state):
            recording = record(function, arguments)
        if users_variables(self._learner) != before:
            raise ValueError("the loss changes variables of its own")
        if self.name == "compiled":
            require_equal(recording.module, function, arguments, state)
            return compiled(recording)
        with restored(state):
            replay: Function = torch.inference_mode()(traced(recording))
        require_equal(replay, function, arguments, state)
        return replay


def users_variables(learner: Learner) -> str:
    """Those of a user's parts of the loss and of their modules, which a recording would freeze."""
    parts = learner.users_functions()
    owners = [*parts, *(sys.modules.get(module_of(part)) for part in parts)]
    variables = (item for owner in owners for item in getattr(owner, "__dict__", {}).items())
    return repr([(name, value) for name, value in variables if not name.startswith("__")])
