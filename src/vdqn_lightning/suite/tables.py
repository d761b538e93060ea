"""The table before a suite, and the one after it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results.logs import read_log
from vdqn_lightning.results.runs import RETURN
from vdqn_lightning.results.table import Cell, Number, Table
from vdqn_lightning.suite.progress import tally
from vdqn_lightning.suite.run import SuiteRun

if TYPE_CHECKING:
    from vdqn_lightning.training.preflight.footprint import Footprint

_COLUMNS = ["game", "method", "seed", "status", "steps"]


def plan_table(needs: Mapping[SuiteRun, "Footprint"]) -> Table:
    states = {run: _recorded_state(run) for run in needs}
    cells: list[list[Cell]] = [
        [
            *(run.game, run.config.label, run.config.seed, states[run]),
            *(run.config.train.total_steps, Number(own.memory / 1e9), Number(own.disk / 1e9, 2)),
            run.name,
        ]
        for run, own in needs.items()
    ]
    return Table(
        "Runs", f"{tally(states.values())}.", [*_COLUMNS, "memory GB", "disk GB", "folder"], cells
    )


def outcome_table(runs: Sequence[SuiteRun], states: Mapping[SuiteRun, str]) -> Table:
    cells: list[list[Cell]] = [
        [run.game, run.config.label, run.config.seed, states[run], run.agent_steps(), *_scores(run)]
        for run in runs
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
