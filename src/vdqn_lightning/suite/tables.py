"""The table before a suite, and the one after it."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results import Table
from vdqn_lightning.results.read.logs import read_log
from vdqn_lightning.suite.checks import Needs
from vdqn_lightning.suite.progress import tally
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.memory import in_units


def plan_table(needs: Needs, root: Path) -> Table:
    rows = []
    for run, need in needs.items():
        is_running = run.folder.read_record().get("status") == "running"
        sizes = run.config.train.total_steps, need.memory / 1e9, need.disk / 1e9
        rows.append((run, "running" if is_running else run.outcome()[0], *sizes, run.name))
    memory, disk = max(n.memory for n in needs.values()), sum(n.disk for n in needs.values())
    caption = f" Memory: up to {in_units(memory)} a run. Disk: up to {in_units(disk)} in {root}"
    return _table(rows, ["memory GB", "disk GB", "folder"], caption)


def outcome_table(states: Mapping[SuiteRun, str]) -> Table:
    rows = []
    for run, state in states.items():
        returns = evaluations(run).tolist() or [math.nan]
        rows.append((run, state, run.agent_steps(), max(returns), returns[-1]))
    return _table(rows, ["best", "last"])


def evaluations(run: SuiteRun) -> pd.Series:
    """Their mean returns, by step."""
    with suppress(InputError):
        return read_log(run.folder.evaluations, {"mean": "return_mean"})[0]["mean"]
    return pd.Series()


def _table(rows: list[Any], columns: list[str], caption: str = "") -> Table:
    cells = [(run.game, run.config.label, run.config.seed, *rest) for run, *rest in rows]
    frame = pd.DataFrame(cells, columns=["game", "method", "seed", "status", "steps", *columns])
    return Table("Runs", f"{tally(frame['status'])}.{caption}", frame)
