"""What bounds a small run: the parts of one CartPole update, beside the barest traces of it.

The bare traces have the three streams as one product and all weights in one buffer, and log
nothing. One of them trains 16 seeds at once, along a leading axis of each weight.
"""

import math
import statistics
import timeit
from collections.abc import Callable

import torch
from small import CARTPOLE
from torch import Tensor
from torch.nn.functional import huber_loss

from vdqn_lightning import VDQNModule, load_config
from vdqn_lightning.accel.trace import Traced
from vdqn_lightning.accel.traced_update import TracedUpdate
from vdqn_lightning.system.torch_private import adam_step

UNITS, BATCH, GROUP = 64, 64, 16


def bare_update(seeds: int, settings: dict) -> Callable[[], None]:
    lead, affine = ((), torch.addmm) if seeds == 1 else ((seeds,), torch.baddbmm)
    layers = (4, UNITS), (UNITS, 3 * UNITS), (3 * UNITS, 5)
    shapes = [(*lead, rows, outputs) for inputs, outputs in layers for rows in (inputs, 1)]
    sizes = list(map(math.prod, shapes))
    flat, frozen = 0.1 * torch.randn(2, sum(sizes))
    online, target = (list(map(Tensor.view, f.split(sizes), shapes)) for f in (flat, frozen))
    online = [weight.detach().requires_grad_() for weight in online]

    def q_and_sigma(w: list[Tensor], x: Tensor, streams: int) -> tuple[Tensor, Tensor]:
        used, x = streams * UNITS, affine(w[1], x, w[0]).relu_()
        hidden = affine(w[3][..., :used], x, w[2][..., :used]).relu_()
        advantage, value, sigma = affine(w[5], hidden, w[4][..., :used, :]).tensor_split((2, 3), -1)
        return value + advantage - advantage.mean(-1, keepdim=True), sigma

    def passes(x: Tensor, following: Tensor, action: Tensor, reward: Tensor) -> tuple[Tensor, ...]:
        with torch.no_grad():
            best = q_and_sigma(online, following, 1)[0].argmax(-1, keepdim=True)
            goal = reward + 0.99 * q_and_sigma(target, following, 2)[0].gather(-1, best)
        q, sigma = (output.gather(-1, action) for output in q_and_sigma(online, x, 3))
        error = (goal - q).detach()
        loss = huber_loss(q, goal) + huber_loss(sigma**2, error**2)
        gradient = torch.cat([g.flatten() for g in torch.autograd.grad(loss, online)])
        return gradient, torch.linalg.vector_norm(gradient), error.abs()

    traced, (*both, reward) = Traced(passes), (torch.randn(*lead, BATCH, n) for n in (4, 4, 1))
    action = torch.zeros_like(reward, dtype=torch.long)
    state = {"step": torch.zeros(()), "exp_avg": 0 * flat, "exp_avg_sq": 0 * flat}

    def update() -> None:
        flat.grad, norm, _ = traced(*both, action, reward)
        norm.item()
        adam_step([flat], [state], settings)

    return update


def main() -> None:
    torch.set_num_threads(1)
    module = VDQNModule(load_config(overrides=CARTPOLE))
    data, optimizer = module.dataset, module.learner.optimizer()
    batch = next(filter(None, data))
    update = TracedUpdate(module.learner, optimizer, data, lambda _: None)
    parts = {
        "Eight steps: choosing, stepping and storing": lambda: data.actor.step(0.0),
        "Sampling": lambda: next(data._draw(1)),
        "The update": lambda: update(batch),
        "A bare update": bare_update(1, optimizer.param_groups[0]),
        f"A bare update of {GROUP} seeds": bare_update(GROUP, optimizer.param_groups[0]),
    }
    with torch.inference_mode():
        laps = [[timeit.timeit(part, number=100) for part in parts.values()] for _ in range(15)]
    for name, seconds in zip(parts, zip(*laps, strict=True), strict=True):
        print(f"| {name} | {10 * statistics.median(seconds):.2f} ms |")


if __name__ == "__main__":
    main()
