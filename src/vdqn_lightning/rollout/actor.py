"""Steps a rank's environments and writes what happens into its replay."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vdqn_lightning.agents.dqn.bonus import make_novelty
from vdqn_lightning.agents.dqn.network import QNetwork
from vdqn_lightning.agents.dqn.rules import epsilon_greedy, upper_bound_actions
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.seeding import Purpose, derive_seed, generator
from vdqn_lightning.core.spec import Array
from vdqn_lightning.envs.environment import step_together
from vdqn_lightning.envs.factory import training_envs
from vdqn_lightning.replay.buffer import Replay
from vdqn_lightning.rollout.lookahead import Lookahead
from vdqn_lightning.system.ranks import Ranks


@dataclass
class Tally:
    """What the actor has seen since it was last asked."""

    returns: list[float] = field(default_factory=list)  # of whole games, unclipped
    lengths: list[int] = field(default_factory=list)
    successes: list[bool] = field(default_factory=list)
    choices: int = 0
    nongreedy: int = 0


class Actor:
    def __init__(self, config: Config, network: QNetwork, replay: Replay, ranks: Ranks) -> None:
        self._config = config
        self._network = network
        self._replay = replay
        self._numbers = ranks.share(config.env.count)
        self.envs = training_envs(config, len(self._numbers))
        clip = config.env.reward_clip
        clips = clip == "sign" or (clip == "auto" and network.spec.game is not None)
        self._learned_reward: Callable[[float], float] = _sign if clips else float
        self._rng = generator(config.seed, Purpose.EXPLORATION, ranks.rank)
        self._novelty = make_novelty(
            config.explore, network.spec, generator(config.seed, Purpose.BONUS, 0)
        )
        network.noise.rng = generator(config.seed, Purpose.NOISE, ranks.rank)
        self._heads = np.zeros(len(self.envs), np.int64)  # the one that plays each episode
        self._tally = Tally()
        self.lookahead: Lookahead | None = None
        # From it: the next step's observations, and what waits for their values.
        self._ahead: tuple[Array, Callable[[], Array]] | None = None
        for stream, number in enumerate(self._numbers):
            self._begin_episode(stream, derive_seed(config.seed, Purpose.ENVIRONMENT, number))

    def step(self, epsilon: float, at_random: bool = False) -> None:
        """One step in every environment. `at_random` leaves the network out altogether."""
        observations = self._ahead[0] if self._ahead else self._observations()
        if at_random:
            actions = self._rng.integers(self._network.spec.actions, size=len(self.envs))
        else:
            actions = self._choose(observations, epsilon)
        self._novelty.observe(observations, actions)
        taken = actions.tolist()
        for stream, step in enumerate(step_together(self.envs, taken)):
            env, action = self.envs[stream], taken[stream]
            reward, terminal = self._learned_reward(step.reward), step.terminated or step.life_lost
            self._replay.add(stream, action, reward, step.frame, terminal)
            if step.terminated or step.truncated:
                self._tally.returns.append(env.episode_return)
                self._tally.lengths.append(env.episode_steps)
                if step.success is not None:
                    self._tally.successes.append(step.success)
                self._begin_episode(stream)
        self._ahead = None
        if self.lookahead and not at_random:
            following = self._observations()
            self._ahead = following, self.lookahead.start(following)

    def bonus(self, observations: Array) -> Array:
        """b, [n, actions]."""
        return np.asarray(
            self._config.explore.count_bonus * self._novelty(observations), np.float32
        )

    def take_tally(self) -> Tally:
        tally, self._tally = self._tally, Tally()
        return tally

    def _observations(self) -> Array:
        return np.stack([env.observation for env in self.envs])

    def _values(self, observations: Array) -> tuple[Array, Array | None]:
        if self._ahead is None:
            return self._network.predict(observations, with_value=False)
        q, *sigma = self._ahead[1]()
        return q, sigma[0] if sigma else None

    def _choose(self, observations: Array, epsilon: float) -> Array:
        q, sigma = self._values(observations)
        acting = np.arange(len(q)), self._heads
        q = q[acting]
        if sigma is not None:
            sigma = np.maximum(sigma[acting], self.bonus(observations))
        best = upper_bound_actions(q, sigma, self._config.explore.c).tolist()
        actions = np.array([epsilon_greedy(a, epsilon, q.shape[1], self._rng) for a in best])
        self._tally.choices += len(actions)
        self._tally.nongreedy += int(np.count_nonzero(actions != q.argmax(1)))
        return actions

    def _begin_episode(self, stream: int, seed: int | None = None) -> None:
        self._replay.begin_episode(stream, self.envs[stream].reset(seed))
        self._heads[stream] = self._rng.integers(self._config.network.heads)

    def restart_episodes(self, agent_steps: int) -> None:
        """Abandon the episodes under way, for ones that this run has not yet seen."""
        self._ahead = None
        for stream, number in enumerate(self._numbers):
            seed = derive_seed(self._config.seed, Purpose.ENVIRONMENT, number, agent_steps)
            self._begin_episode(stream, seed)

    def state_dict(self) -> dict[str, Any]:
        return {
            "rng": self._rng.bit_generator.state,
            "noise_rng": self._network.noise.rng.bit_generator.state,
            "novelty": self._novelty.state_dict(),
            "heads": self._heads.copy(),
            "ahead": self._ahead and [self._ahead[0], self._ahead[1]()],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._network.noise.rng.bit_generator.state = state["noise_rng"]
        self._novelty.load_state_dict(state["novelty"])
        self._heads[:] = state["heads"]
        ahead = state.get("ahead")
        self._ahead = (ahead[0], lambda: ahead[1]) if ahead else None


def _sign(reward: float) -> float:
    return float((reward > 0) - (reward < 0))
