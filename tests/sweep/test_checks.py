"""`vdqn sweep --dry_run`, read back as W&B reads a file."""

import pytest
import yaml

from vdqn_lightning.cli import main
from vdqn_lightning.config.presets import presets_folder

PRESETS = sorted((presets_folder() / "sweeps").glob("*.yaml"))
FIT = ["vdqn", "fit", "--config=vdqn_cartpole"]
GOOD = {
    "method": "random",
    "metric": {"name": "eval/return_mean", "goal": "maximize"},
    "parameters": {"seed": {"values": [0, 1]}},
    "program": "vdqn",
    "command": [*FIT, "${args}"],
}


@pytest.fixture
def check(tmp_path, capsys):
    """The exit code, the printed sweep and the messages, for the good sweep with changes."""

    def check(changes=None, content=None):
        tree = {key: v for key, v in (GOOD | (changes or {})).items() if v is not None}
        path = tmp_path / "sweep.yaml"
        path.write_bytes(yaml.safe_dump(tree).encode() if content is None else content)
        code = main(["sweep", str(path), "--dry_run"])
        out, err = capsys.readouterr()
        return code, yaml.safe_load(out), err

    return check


def one(name, **spec):
    return {"parameters": {name: spec}}


@pytest.mark.parametrize("path", PRESETS, ids=lambda path: path.stem)
def test_a_preset_passes_by_name_and_means_the_same_to_wandb(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["sweep", path.stem, "--dry_run"]) == 0
    out, err = capsys.readouterr()
    assert yaml.safe_load(out) == yaml.safe_load(path.read_bytes())
    assert err == ""


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"parameters": None}, "must be config keys"),
        ({"parameters": {}}, "must be config keys"),
        (one("explore.cc", value=1), "explore.cc is not a key. Did you mean explore.c"),
        (one("explore.cc", distribution="normal"), "explore.cc is not a key"),
        (one("explore", value=1), "explore must hold keys"),
        ({"parameters": {"seed": [0, 1]}}, "as in `seed: {values: [0, 1]}`"),
        (one("seed", values=[]), "`values` with a list"),
        (one("explore.c", values=[0.1, -1]), "explore.c must be at least 0"),
        (one("loss.sigma", values=["td", "varience"]), "The trial: loss.sigma='varience'"),
        (one("config", values=["dqn_atari"]), "dqn_atari is neither a config file nor a preset"),
        (one("loss.gamma", min=0.9, max=1.1), "loss.gamma must be at most 1"),
        (one("loss.gamma", min=0.9), "`min` and `max`"),
        (one("loss.gamma", min="low", max=1), "`min` and `max`"),
        (one("optim.lr", distribution="log_uniform_values", min=0, max=1), "must be above 0"),
        (one("train.batch_size", min=16.0, max=64.0), "must be a whole number"),
        (one("explore.c", values=[float("nan")]), "finite numbers"),
        ({"command": None}, "must run `vdqn fit`"),
        (
            {"parameters": {"env.count": {"value": 1000}, "loss.n_step": {"value": 999}}},
            "no update",
        ),
        (one("run.name", value="mine"), "trials would share a folder"),
        (one("wandb.mode", value="offline"), "the sweep would get no results"),
        (
            {"parameters": {"loss.gamma": {"value": 1}, "loss": one("gamma", value=0)}},
            "parameters.loss.gamma is repeated",
        ),
        (
            {
                "parameters": {
                    "replay.capacity": {"values": [100_000, 6_000]},
                    "train.prefill_steps": {"values": [7_000, 5_000]},
                }
            },
            "The trial: replay.capacity=6000 train.prefill_steps=7000",
        ),
        ({"metric": {"name": "eval/return_mean"}}, "needs a name and a goal"),
        ({"metric": "eval/return_mean"}, "needs a name and a goal"),
        ({"command": ["vdqn fit ${args}"]}, "must run `vdqn fit`"),
        ({"command": FIT}, "must have ${args} once"),
        ({"command": [*FIT, "${args_no_hyphens}"]}, "must have ${args} once"),
        ({"command": [*FIT, "--sed=1", "${args}"]}, "sed is not a key"),
        ({"command": [*FIT, "--resume=old", "${args}"]}, "resume is not a key"),
        ({"command": [*FIT, "${args}", "--seed=3"]}, "seed is both a parameter and a flag"),
    ],
)
def test_a_bad_sweep_is_refused_with_its_cause(check, changes, cause):
    code, printed, message = check(changes)
    assert (code, printed) == (2, None)
    assert "sweep.yaml: " in message
    assert cause in message


@pytest.mark.parametrize(
    "changes",
    [
        one("train.batch_size", min=16, max=64) | {"method": "grid"},
        one("loss.gamma", distribution="log_uniform", min=-0.1, max=0),
        one("loss.gamma", distribution="inv_log_uniform", min=0, max=0.1),
        one("replay.alpha", distribution="beta", a=2, b=2),
        one("optim.lr", distribution="log_normal", mu=-8),
        {"metric": {"name": "mine/reach", "goal": "maximize"}},
        one("optim.max_grad_norm", values=[None, 10]),
        one("network.mlp_units", values=[[64], [64, 64]]),
        one("env.kwargs.sutton_barto_reward", values=[True, False]),
        {"command": ["${env}", "nice", "${interpreter}", "-m", "vdqn_lightning", "fit", "${args}"]},
    ],
)
def test_a_good_sweep_passes(check, changes):
    code, _, message = check(changes)
    assert (code, message) == (0, "")


def test_a_later_overlay_beats_the_trials_preset(check):
    changes = one("config", value="smoke")
    changes["parameters"]["train.total_steps"] = {"value": 10_000}
    assert check(changes | {"command": ["vdqn", "fit", "--config=short", "${args}"]})[0] == 0
    assert check(changes | {"command": ["vdqn", "fit", "${args}", "--config=short"]})[0] == 2


def test_one_bad_value_is_found_among_many_combinations(check):
    many = {key: {"values": list(range(1, 50))} for key in ("seed", "explore.c", "loss.n_step")}
    many["loss.n_step"]["values"][37] = 0
    code, _, message = check({"parameters": many})
    assert code == 2
    assert "loss.n_step must be at least 1" in message


def test_the_arguments_of_code_reach_wandb_as_numbers(check):
    content = """
command: [vdqn, fit, '${args}']
parameters:
  explore.rule: {values: [ucb, {class_path: absent:rule, init_args: {size: 1K}}]}
"""
    _, printed, _ = check(content=content.encode())
    assert printed["parameters"]["explore.rule"]["values"][1]["init_args"] == {"size": 1000}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_wandb_gets_plain_numbers_and_names_however_the_file_was_typed(check, encoding):
    content = """
name: σ
method: random
program: vdqn
command: [vdqn, fit, --config, smoke, '${args}']
parameters:
  optim.lr: {min: 1e-4, max: 1}
  replay.capacity: {values: [1e4, 1M]}
  run.label: {value: 007}
  loss:
    parameters:
      sigma: {values: [td, none]}
"""
    _, printed, _ = check(content=content.replace("\n", "\r\n").encode(encoding))
    assert printed["name"] == "σ"
    assert printed["parameters"] == {
        "optim.lr": {"distribution": "uniform", "min": 0.0001, "max": 1},
        "replay.capacity": {"values": [10_000, 1_000_000]},
        "run.label": {"value": "007"},
        "loss.sigma": {"values": ["td", "none"]},
    }


def test_the_fields_that_are_wandbs_own_reach_it_as_they_were_meant(check):
    own = {"name": "007", "run_cap": "1e2", "early_terminate": {"type": "new", "eta": "1e1"}}
    _, printed, _ = check(own | {"added_later": {"size": 3, "on": True}})
    assert [printed[field] for field in own] == ["007", 100, {"type": "new", "eta": 10}]
    assert printed["added_later"] == {"size": 3, "on": True}
