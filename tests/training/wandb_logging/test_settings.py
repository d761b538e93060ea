"""The mode, the login and W&B's own variables."""

import os
from pathlib import Path

import pytest
from wandb.sdk.lib.wbauth import prompt
from wandb_runs import offline_history, offline_records, quick_config, record_of

from vdqn_lightning import fit
from vdqn_lightning.training.wandb import destination

SHORT = {"train.total_steps": 40, "eval.every_steps": 0}
LOGIN = {"WANDB_API_KEY": "0" * 40}


@pytest.fixture(autouse=True)
def no_prompt(monkeypatch):
    prompts = []
    monkeypatch.setattr(prompt, "prompt_and_save_api_key", lambda **_: prompts.append(1))
    yield
    assert not prompts


@pytest.mark.parametrize(
    ("mode", "variables", "outcome", "message"),
    [
        ("auto", {}, "offline", "W&B logs offline, since it has no login"),
        ("online", {}, "offline", "warning: W&B logs offline, since it has no login"),
        ("auto", {"WANDB_MODE": "online"}, "offline", "warning: W&B logs offline"),
        ("auto", {"WANDB_API_KEY": "?"}, "offline", "it has no login"),
        ("auto", LOGIN | {"WANDB_RELOGIN": "true"}, "online", ""),
        ("auto", LOGIN | {"WANDB_MODE": "offline"}, "offline", ""),
        ("online", LOGIN | {"WANDB_MODE": "disabled"}, "online", ""),
        ("auto", {"WANDB_MODE": "of"}, "nowhere", "W&B cannot start"),
    ],
)
def test_the_mode_follows_the_config_then_wandb_mode_then_the_login(
    server, run_dir, capsys, mode, variables, outcome, message
):
    os.environ.update(variables)
    fit(quick_config(SHORT | {"wandb.mode": mode}, run_dir))

    assert message in capsys.readouterr().err
    assert len(offline_history(run_dir)) == (2 if outcome == "offline" else 0)
    assert [len(run.history) for run in server.runs.values()] == [2] * (outcome == "online")
    assert bool(server.requests) == (outcome == "online")


def test_looking_for_a_login_does_not_wait_for_the_server(online, run_dir):
    assert destination.choose(quick_config(), run_dir, {})[0]["mode"] == "online"
    assert online.requests == 0


def test_a_login_in_netrc_counts(server, run_dir):
    host = server.url.removeprefix("http://")
    Path(os.environ["NETRC"]).write_text(f"machine {host} login user password {'0' * 40}\n")
    fit(quick_config(SHORT, run_dir))
    assert server.runs.keys() == {record_of(run_dir)["wandb_id"]}


def test_wandbs_own_command_to_disable_it_counts(online, run_dir):
    Path(os.environ["WANDB_CONFIG_DIR"], "settings").write_text("[default]\nmode = disabled\n")
    fit(quick_config(SHORT, run_dir))
    assert online.requests == 0
    assert not (run_dir / "wandb").exists()


def test_wandbs_variables_hold_wherever_the_config_is_silent(run_dir, tmp_path):
    names = {"PROJECT": "p", "ENTITY": "e", "RUN_GROUP": "g", "NAME": "n", "RUN_ID": "i"}
    names |= {"TAGS": "a,b", "DIR": str(tmp_path / "logs")}
    os.environ.update({f"WANDB_{name}": value for name, value in names.items()})
    fit(quick_config(SHORT | {"wandb.entity": "team"}, run_dir))

    (run,) = offline_records(tmp_path / "logs", "run")
    assert (run.project, run.run_group, run.display_name, run.tags) == ("p", "g", "n", ["a", "b"])
    assert run.entity == "team"
    assert run.run_id == record_of(run_dir)["wandb_id"] == "i"
