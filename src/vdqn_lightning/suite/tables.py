"""The table before a suite, and the one after it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results import Table
from vdqn_lightning.results.read.logs import read_log
from vdqn_lightning.suite.checks import Needs
from vdqn_lightning.suite.progress import tally
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.memory import in_units

_COLUMNS = ["game", "method", "seed", "status", "steps"]


def plan_table(needs: Needs, root: Path) -> Table:
    states = {run: _recorded_state(run) for run in needs}
    cells = [
        [
            *(run.game, run.config.label, run.config.seed, states[run]),
            *(run.config.train.total_steps, own.memory / 1e9, own.disk / 1e9),
            run.name,
        ]
        for run, own in needs.items()
    ]
    memory, disk = max(n.memory for n in needs.values()), sum(n.disk for n in needs.values())
    caption = f"Memory: up to {in_units(memory)} a run. Disk: up to {in_units(disk)} in {root}"
    frame = pd.DataFrame(cells, columns=[*_COLUMNS, "memory GB", "disk GB", "folder"])
    return Table("Runs", f"{tally(states.values())}. {caption}", frame)


def outcome_table(states: Mapping[SuiteRun, str]) -> Table:
    cells = [
        [run.game, run.config.label, run.config.seed, states[run], run.agent_steps(), *_scores(run)]
        for run in states
    ]
    frame = pd.DataFrame(cells, columns=[*_COLUMNS, "best", "last"])
    return Table("Runs", f"{tally(states.values())}.", frame)


def _recorded_state(run: SuiteRun) -> str:
    is_running = run.folder.read_record().get("status") == "running"
    return "running" if is_running else run.outcome()[0]


def _scores(run: SuiteRun) -> list[float | None]:
    """The best evaluation and the last."""
    with suppress(InputError):
        returns = read_log(run.folder.evaluations, {"mean": "return_mean"})[0]["mean"]
        if len(returns):
            return [returns.max(), returns.iloc[-1]]
    return [None, None]
