"""The Learner interface, and one folder for each algorithm."""

from vdqn_lightning.agents.dqn.learner import DQN
from vdqn_lightning.agents.learner import Learner
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.nets.network import Network


def make_network(config: Config, spec: EnvSpec) -> Network:
    """The untrained network of the config's algorithm."""
    return DQN.build_network(config, spec)


def make_learner(config: Config, network: Network) -> Learner:
    return DQN(config, network)
