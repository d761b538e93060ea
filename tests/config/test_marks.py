"""What a key's line in the schema says of it, and what a run stores of its method."""

from collections import UserDict, UserList

import pytest
from tiny import tiny_config

from vdqn_lightning import Config, InputError, load_config
from vdqn_lightning.config import with_overrides, yaml_io
from vdqn_lightning.config.section import keys
from vdqn_lightning.runs import stored
from vdqn_lightning.suite.plan import load_suite

GRID = "{explore.c: [0.3], network.mlp_units: [[8, 8]], explore.rule: [thompson]}"


def test_every_key_of_explore_belongs_to_the_method_but_for_those_that_describe_the_task():
    shared = {n for n, key in keys(Config).items() if n.startswith("explore.") and not key.part}
    assert shared == {"explore.prefill", "explore.hash_bits", "explore.count_states"}


def test_a_key_that_a_resume_may_change_affects_no_result_but_for_the_length():
    both = [n for n, key in keys(Config).items() if key.resume_may_change and key.affects_results]
    assert both == ["train.total_steps"]


@pytest.fixture
def grid_run(tmp_path):
    (tmp_path / "suite.yaml").write_text(f"games: [Pong]\nmethods: {{A (b): {{}}}}\ngrid: {GRID}")
    (run,) = load_suite([tmp_path / "suite.yaml"]).runs
    return run.config


def test_a_run_stores_its_method_and_its_point_of_the_grid(grid_run, tmp_path):
    (tmp_path / "config.yaml").write_text(grid_run.to_yaml())
    config = load_config(tmp_path / "config.yaml")
    assert config.method == "A (b)"
    assert config.run.point == {
        "explore.c": 0.3,
        "network.mlp_units": [8, 8],
        "explore.rule": "thompson",
    }


def test_an_older_run_gets_its_method_and_point_from_its_label(grid_run, tmp_path):
    tree = grid_run.to_dict()
    del tree["run"]["method"], tree["run"]["point"]
    (tmp_path / "config.yaml").write_text(yaml_io.dump(tree))
    assert load_config(tmp_path / "config.yaml") == grid_run


def test_a_new_label_is_not_parsed(tmp_path):
    config = tiny_config({"run.label": "Mine (lr=high)"})
    (tmp_path / "config.yaml").write_text(config.to_yaml())
    assert load_config(tmp_path / "config.yaml").method == "Mine (lr=high)"


def test_any_mapping_or_sequence_is_taken_as_an_override():
    """OmegaConf's containers are of this kind: neither dicts nor lists."""
    wrapper = {"class_path": "a:B", "init_args": {"sizes": [1, 2]}}
    plain = {"network": {"mlp_units": [8, 8]}, "env": {"kwargs": {"a": {"b": [1]}}}}
    plain["env.wrappers"] = [wrapper]

    def foreign(value):
        if isinstance(value, dict):
            return UserDict({key: foreign(item) for key, item in value.items()})
        return UserList(map(foreign, value)) if isinstance(value, list) else value

    assert load_config(overrides=foreign(plain)) == load_config(overrides=plain)


def test_the_wrappers_of_our_own_presets_need_no_trust_but_all_other_code_does():
    pytest.importorskip("minigrid")
    config = load_config("minigrid")
    stored.require_trust(config, False, "the run", ignore=())
    ours = config.to_flat()["env.wrappers"]
    for change in (
        {"env.wrappers": [*ours, "minigrid.wrappers:ReseedWrapper"]},
        {"env.wrappers": [ours[0] | {"init_args": {"tile_size": 4}}]},
        {"network.torso": ours[0]},
    ):
        with pytest.raises(InputError, match="pass --trust"):
            stored.require_trust(with_overrides(config, change), False, "the run", ignore=())
