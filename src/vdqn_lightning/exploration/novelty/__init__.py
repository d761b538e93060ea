"""How new an action is in a state. With counts, that is 1 / √(1 + N)."""

from collections.abc import Callable

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.seeding import Purpose, derive_seed
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.exploration.novelty.base import Novelty
from vdqn_lightning.exploration.novelty.coin_flip import CoinFlip
from vdqn_lightning.exploration.novelty.counts import Counts
from vdqn_lightning.exploration.novelty.hashed import AutoCounts, HashedCounts
from vdqn_lightning.exploration.novelty.learned import LearnedNovelty, NoveltyNetwork
from vdqn_lightning.exploration.novelty.rnd import Distillation
from vdqn_lightning.exploration.novelty.users import UserNovelty
from vdqn_lightning.nets.network import Network
from vdqn_lightning.system import global_rng

_COUNTED: dict[str, type[Counts]] = {"exact": Counts, "hashed": HashedCounts, "auto": AutoCounts}
_LEARNED: dict[str, Callable[[Config, EnvSpec], NoveltyNetwork]] = {
    "coin_flip": CoinFlip,
    "rnd": Distillation,
}


def make_novelty_network(config: Config, spec: EnvSpec) -> NoveltyNetwork | None:
    if (kind := _LEARNED.get(str(config.explore.bonus))) is None:
        return None
    with global_rng.isolated():
        global_rng.seed(derive_seed(config.seed, Purpose.BONUS, 0))
        return kind(config, spec)


def make_novelty(config: Config, network: Network) -> Novelty | None:
    """The same on every rank. None if the run has no use for one."""
    if not config.explore.uses_novelty:
        return None
    if network.novelty is not None:
        return LearnedNovelty(network.novelty)
    if kind := _COUNTED.get(str(config.explore.bonus)):
        return kind(config, network.spec)
    with global_rng.isolated():  # from which a network inside it draws its first weights
        global_rng.seed(derive_seed(config.seed, Purpose.GLOBAL, 0))
        return UserNovelty(config.explore.bonus, network.spec)
