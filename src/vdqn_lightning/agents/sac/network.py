"""The actor, the twin critics and σ. Actions are flat here, and lie between -1 and 1."""

import dataclasses
import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vdqn_lightning.config.schema import Config, NetworkConfig
from vdqn_lightning.core.seeding import Purpose, derive_seed
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.nets.network import Network
from vdqn_lightning.nets.streams import Stream
from vdqn_lightning.nets.torsos import MlpTorso, Torso, make_torso
from vdqn_lightning.system.transfer import moved

MIN_LOG_STD, MAX_LOG_STD = -20.0, 2.0


def _encoder(config: NetworkConfig, spec: EnvSpec) -> Torso:
    """Convolutions or the user's torso. A plain vector passes through, with no layer."""
    return make_torso(dataclasses.replace(config, mlp_units=()), spec)


def _mlp(config: NetworkConfig, features: int) -> Torso:
    return MlpTorso(EnvSpec((features,), "float32", actions=1), config)


def squashed_sample(gaussian: tuple[Tensor, Tensor], noise: Tensor) -> tuple[Tensor, Tensor]:
    """An action [batch, size] from standard normal `noise`, and its log density [batch]."""
    mean, log_std = gaussian
    raw = mean + log_std.exp() * noise
    normal = -0.5 * noise**2 - log_std - 0.5 * math.log(2 * math.pi)
    log_slope = 2 * (math.log(2) - raw - functional.softplus(-2 * raw))  # log(1 − tanh²), stably
    return raw.tanh(), (normal - log_slope).sum(-1)


class Actor(nn.Module):
    def __init__(self, config: Config, spec: EnvSpec, size: int) -> None:
        super().__init__()
        self.encoder = _encoder(config.network, spec)
        self.torso = _mlp(config.network, self.encoder.features)
        self.stream = Stream(self.torso.features, (2, size), config.network)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(config.loss.temperature)))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log deviation of the Gaussian that tanh squashes, [batch, size]."""
        mean, log_std = self.stream(self.torso(self.encoder(x))).squeeze(1).unbind(1)
        return mean, log_std.clamp(MIN_LOG_STD, MAX_LOG_STD)


class Values(NamedTuple):
    q: Tensor  # [batch, 2], of the twins
    sigma: Tensor | None  # [batch, 1], of either sign


class Critic(nn.Module):
    """The twins share only the encoder. σ reads the torsos of both."""

    def __init__(self, config: Config, spec: EnvSpec, size: int) -> None:
        super().__init__()
        shape = config.network
        self.encoder = _encoder(shape, spec)
        torsos = [_mlp(shape, self.encoder.features + size) for _ in range(2)]
        self.torsos = nn.ModuleList(torsos)
        self.q = nn.ModuleList(Stream(torso.features, (), shape) for torso in torsos)
        has_sigma = config.loss.sigma != "none"
        self.sigma = Stream(2 * torsos[0].features, (), shape) if has_sigma else None

    def forward(self, encoded: Tensor, action: Tensor, with_sigma: bool = True) -> Values:
        """`encoded` comes from `encoder`, which then runs once for any number of actions."""
        x = torch.cat([encoded, action.to(encoded.dtype)], 1)
        features = [torso(x) for torso in self.torsos]
        q = torch.cat([stream(own) for stream, own in zip(self.q, features, strict=True)], 1)
        return Values(q, self.sigma(torch.cat(features, 1)) if with_sigma and self.sigma else None)


class ActorCritic(Network):
    def __init__(self, config: Config, spec: EnvSpec) -> None:
        super().__init__(config, spec)
        assert spec.box is not None
        self.box = spec.box
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(config.seed, Purpose.NETWORK, 0))
            self.actor = Actor(config, self.input_spec, spec.box.size)
            self.critic = Critic(config, self.input_spec, spec.box.size)

    def gaussian(self, observations: Tensor) -> Tensor:
        """The actor's mean and log deviation, [2, batch, size]."""
        with self.without_autocast():
            return torch.stack(self.actor(self.inputs(observations)))

    def acting_outputs(self, observations: Tensor, noise: Tensor) -> Tensor:
        """An action for each draw in `noise`, [batch, candidates, size].

        With several candidates, each is followed by its Q and its |σ|, or 0 without σ.
        """
        mean, log_std = self.gaussian(observations)[:, :, None]
        candidates = (mean + log_std.exp() * noise).tanh()
        if noise.shape[1] == 1:
            return candidates
        q, sigma = self.judge(observations, candidates)
        values = torch.stack([q, torch.zeros_like(q) if sigma is None else sigma], -1)
        return torch.cat([candidates, values], -1)

    def judge(self, observations: Tensor, actions: Tensor) -> tuple[Tensor, Tensor | None]:
        """The lower twin's Q, and |σ|, each [batch, n], of `actions` [batch, n, size]."""
        count = actions.shape[1]
        with self.without_autocast():
            encoded = self.critic.encoder(self.inputs(observations))
            q, sigma = self.critic(
                encoded[:, None].expand(-1, count, -1).flatten(0, 1), actions.flatten(0, 1)
            )
        return q.amin(1).view(-1, count), None if sigma is None else sigma.abs().view(-1, count)

    @torch.no_grad()
    def gaussian_on_host(self, observations: Array) -> Array:
        return self.gaussian(moved(torch.from_numpy(observations), self.device)).cpu().numpy()

    @torch.no_grad()
    def predict(self, observations: Array, actions: Array) -> tuple[Array, Array | None]:
        """`judge` on the host, in the unit of the environment's rewards."""
        device, unit = self.device, self.reward_unit
        q, sigma = self.judge(*(torch.from_numpy(x).to(device) for x in (observations, actions)))
        return unit * q.cpu().numpy(), None if sigma is None else unit * sigma.cpu().numpy()
