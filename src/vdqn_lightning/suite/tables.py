"""The table before a suite, and the one after it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results.logs import read_log
from vdqn_lightning.results.runs import RETURN
from vdqn_lightning.results.table import Cell, Number, Table
from vdqn_lightning.suite.checks import Needs
from vdqn_lightning.suite.progress import tally
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.memory import in_units

_COLUMNS = ["game", "method", "seed", "status", "steps"]


def plan_table(needs: Needs, root: Path) -> Table:
    states = {run: _recorded_state(run) for run in needs}
    cells: list[list[Cell]] = [
        [
            *(run.game, run.config.label, run.config.seed, states[run]),
            *(run.config.train.total_steps, Number(own.memory / 1e9), Number(own.disk / 1e9, 2)),
            run.name,
        ]
        for run, own in needs.items()
    ]
    memory, disk = max(n.memory for n in needs.values()), sum(n.disk for n in needs.values())
    caption = f"Memory: up to {in_units(memory)} a run. Disk: up to {in_units(disk)} in {root}"
    header = [*_COLUMNS, "memory GB", "disk GB", "folder"]
    return Table("Runs", f"{tally(states.values())}. {caption}", header, cells)


def outcome_table(states: Mapping[SuiteRun, str]) -> Table:
    cells: list[list[Cell]] = [
        [run.game, run.config.label, run.config.seed, states[run], run.agent_steps(), *_scores(run)]
        for run in states
    ]
    return Table("Runs", f"{tally(states.values())}.", [*_COLUMNS, "best", "last"], cells)


def _recorded_state(run: SuiteRun) -> str:
    is_running = run.folder.read_record().get("status") == "running"
    return "running" if is_running else run.outcome()[0]


def _scores(run: SuiteRun) -> list[Cell]:
    """The best evaluation and the last."""
    with suppress(InputError):
        returns = read_log(run.folder.evaluations, [RETURN])[0][RETURN].values
        if len(returns):
            return [Number(float(returns.max()), 2), Number(float(returns[-1]), 2)]
    return [None, None]
