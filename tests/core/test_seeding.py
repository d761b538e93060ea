import itertools

from vdqn_lightning.core.seeding import Purpose, derive_seed, generator


def test_each_seed_purpose_and_index_has_its_own_repeatable_stream():
    keys = list(itertools.product(range(4), Purpose, range(4)))
    for draw in (derive_seed, lambda *key: generator(*key).random()):
        values = [draw(*key) for key in keys]
        assert len(set(values)) == len(keys)
        assert values == [draw(*key) for key in keys]
