"""The Learner interface, and one folder for each algorithm."""

from vdqn_lightning.agents.dqn.learner import DQN
from vdqn_lightning.agents.learner import Learner
from vdqn_lightning.agents.sac.learner import SAC
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.exploration.novelty import make_novelty_network
from vdqn_lightning.nets.network import Network

_LEARNERS: dict[str, type[Learner]] = {"dqn": DQN, "sac": SAC}


def make_network(config: Config, spec: EnvSpec) -> Network:
    """The untrained network of the config's algorithm."""
    network = _LEARNERS[config.algorithm].build_network(config, spec)
    network.novelty = make_novelty_network(config, spec)
    return network


def make_learner(config: Config, network: Network) -> Learner:
    return _LEARNERS[config.algorithm](config, network)
