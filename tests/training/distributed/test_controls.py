import pytest
from processes import finish, start_ranks
from runs import command, untimed_metrics
from tiny import tiny_config

from vdqn_lightning import fit
from vdqn_lightning.runs import rank_state
from vdqn_lightning.runs.folder import RunFolder


@pytest.mark.slow
def test_ranks_share_their_counts_and_one_adapted_c_and_draw_apart(tmp_path):
    source = fit(tiny_config({"train.total_steps": 48}, tmp_path / "source"))
    settings = {
        "trainer.devices": 2,
        "network": {"layer_norm": True, "init_from": source.dir},
        "optim": {"optimizer": "torch.optim:RMSprop", "lr_end": 0},
        "explore": {"rule": "thompson", "target_rate": 0.3, "count_bonus": 0.1},
        "loss.sigma_discount": 0.5,
        "train.target_tau": 0.5,
    }
    ranks = finish(start_ranks(2, *command(folder := tmp_path / "run", settings)), 0)
    assert ["Starting from" in rank.stderr for rank in ranks] == [True, False]
    paths = (rank_state.folder(RunFolder(folder), 200, rank) for rank in (0, 1))
    config = tiny_config(settings)
    first, second = (rank_state.load(path, config)["dataset"]["actor"] for path in paths)
    logged = untimed_metrics(folder)[-1]["explore/c"]
    assert first["weight"]["c"] == second["weight"]["c"] == logged != 0.1
    assert (first["scoring"]["generator"] != second["scoring"]["generator"]).any()
    assert first["novelty"]["counts"].sum() == 200  # the steps of both ranks
    assert (first["novelty"]["keys"] == second["novelty"]["keys"]).all()
