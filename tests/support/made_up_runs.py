"""Runs that do not train, so that their scores are known."""

import csv
import json
from types import SimpleNamespace

from vdqn_lightning.runs.stored import folder_for
from vdqn_lightning.suite import driver
from vdqn_lightning.system.messages import warned


def peaked(config):
    """Best at c = 0.2 with σ, and at the larger ε without."""
    if config.loss.sigma == "none":
        return 100 * config.explore.epsilon_end
    return 10 - 10 * abs(config.explore.c - 0.2)


def write_run(config, score):
    """In place of a score, text is the error of a run that has failed."""
    warned.clear()
    folder = folder_for(config)
    folder.path.mkdir(exist_ok=True)
    folder.config.write_text(config.to_yaml())
    if isinstance(score, str):
        folder.update_record(status="failed", agent_steps=0, error=score)
        return
    steps = config.train.total_steps
    folder.update_record(status="finished", agent_steps=steps, error=None)
    folder.evaluations.write_text(json.dumps({"agent_steps": steps, "return_mean": score}))


def make_up_runs(monkeypatch):
    """`score` gives each run's result from its config, and `configs` lists those launched."""
    runs = SimpleNamespace(score=peaked, configs=[])

    def start(started):
        for run in started:
            runs.configs.append(run.config)
            write_run(run.config, runs.score(run.config))

    launcher = SimpleNamespace(
        active=dict, room=lambda: 1, start=start, close=lambda: None, poll_seconds=0
    )
    monkeypatch.setattr(driver, "LocalLauncher", lambda *_: launcher)
    return runs


def tuning_table(out):
    with (out / "tuning.csv").open(encoding="utf-8") as file:
        return list(csv.reader(file))


def winners(out):
    return [row[1] for row in tuning_table(out) if row[3] == "True"]
