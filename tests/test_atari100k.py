"""The benchmark's preset, its suite and its report."""

import pytest
from made_up_runs import write_run

from vdqn_lightning import load_config
from vdqn_lightning.envs.atari.emulator import games
from vdqn_lightning.results import build_report
from vdqn_lightning.suite.plan import load_suite

DOPAMINES_DRQ = {  # from DrQ_eps.gin
    "loss": {"sigma": "none", "double": True, "n_step": 10, "gamma": 0.99},
    "explore": {"epsilon_start": 1, "epsilon_end": 0.01, "epsilon_decay_steps": 5000},
    "network": {"dueling": True, "noisy": False},
    "replay": {"alpha": 0},
    "optim": {"lr": 1e-4, "eps": 1.5e-4},
    "train": {"prefill_steps": 1600, "update_every_steps": 1, "target_sync_every_steps": 1},
    "eval": {"episodes": 100, "epsilon": 0.001},
}


def test_ddqn_over_the_preset_is_drq():
    tree = load_config(["atari100k", "ddqn"]).to_dict()
    found = {name: {key: tree[name][key] for key in own} for name, own in DOPAMINES_DRQ.items()}
    assert found == DOPAMINES_DRQ


def test_the_suite_has_26_games_that_follow_the_benchmark():
    configs = [run.config for run in load_suite(["atari100k"], {}).runs]
    assert len({config.env.id.lower() for config in configs} & games().keys()) == 26
    assert all(config.is_atari100k for config in configs)


@pytest.mark.parametrize(
    ("presets", "reference", "score_by", "percent"),
    [(["atari100k"], "noop", "last", 50), (["atari100k", "sticky"], "paper", "final", 68.24)],
)
def test_a_report_takes_the_benchmarks_scores_only_for_its_protocol(
    presets, reference, score_by, percent, tmp_path
):
    """On Assault, the benchmark's random and human scores are 222.4 and 742."""
    config = load_config(presets, overrides={"env.id": "Assault", "run.root": str(tmp_path)})
    write_run(config, 482.2)
    report = build_report(tmp_path)
    for drawn in report, build_report(report.write(tmp_path / "report").parent):
        (row,) = drawn.tables["scores"].frame.itertuples()
        assert (row.reference, row.score_by) == (reference, score_by)
        assert row.normalized == pytest.approx(config.human_normalized("assault", 482.2))
        assert row.normalized == pytest.approx(percent, abs=0.01)
        assert ("2305.19452" in str(drawn)) == (reference == "noop")
