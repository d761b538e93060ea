"""The bonus b: how new an action is in a state."""

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.seeding import Purpose, derive_seed, generator
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.exploration.novelty.base import Novelty
from vdqn_lightning.exploration.novelty.counts import Counts
from vdqn_lightning.exploration.novelty.hashed import HashedCounts
from vdqn_lightning.exploration.novelty.users import UserNovelty
from vdqn_lightning.system import global_rng


def make_novelty(config: Config, spec: EnvSpec) -> Novelty | None:
    """The same on every rank. None if the run has no use for one."""
    explore = config.explore
    if not explore.count_bonus:
        return None
    if explore.bonus == "exact":
        return Counts(spec.actions, explore.count_states)
    if explore.bonus == "hashed":
        rng = generator(config.seed, Purpose.BONUS, 0)
        return HashedCounts(spec, explore.count_states, explore.hash_bits, rng)
    with global_rng.isolated():  # from which a network inside it draws its first weights
        global_rng.seed(derive_seed(config.seed, Purpose.GLOBAL, 0))
        return UserNovelty(explore.bonus, spec)
