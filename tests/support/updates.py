"""What an update takes beside its batch."""

import copy

import torch

from vdqn_lightning.core.batch import StepInputs


def step_inputs(c=0.1, noise=()):
    return StepInputs(torch.tensor(0.0), torch.tensor(c), torch.as_tensor(noise).float())


def coming_inputs(module):
    """Those that the module's next update will get."""
    explorer = module.dataset.actor.explorer
    state = copy.deepcopy(explorer.state_dict())
    keys, noise = explorer._keys.copy(), explorer.update_noise()
    explorer.load_state_dict(state)
    explorer._keys[:] = keys
    return step_inputs(explorer.c or 0.0, noise)
