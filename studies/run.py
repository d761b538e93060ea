"""Trains the runs that a study's tables lack, and adds them there.

    python studies/run.py continuous --seeds 0,1 --parallel 2

Further flags are those of `vdqn suite`. A stopped study keeps the runs that had finished, and since
it goes by the tables, it can go on on another machine.
"""

import dataclasses
import io
import os
import sys
from pathlib import Path

import pandas as pd

from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.results import build_report
from vdqn_lightning.results.read.runs import environment_name
from vdqn_lightning.suite.config import SuiteFile
from vdqn_lightning.suite.driver import run_suite
from vdqn_lightning.suite.plan import load_suite
from vdqn_lightning.suite.run import SuiteRun

KEY = ["label", "game", "seed"]
# The other studies have the default score.
SCORES = dict.fromkeys(["exploration", "held_actions", "pong", "sparse_parts"], "area")
SCORES |= dict.fromkeys(["atari", "atari100k", "episodic", "everyday", "procedural"], "last")


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str) if path.exists() else pd.DataFrame(columns=KEY)


def missing(study: Path, runs: list[SuiteRun]) -> list[SuiteRun]:
    known = set(read(study / "scores.csv")[KEY].itertuples(index=False, name=None))

    def key(run: SuiteRun) -> tuple[str, ...]:
        config = run.config
        game = config.run.game or environment_name(config.env, config.eval.env_kwargs)
        return config.label, game, str(config.seed)

    return [run for run in runs if key(run) not in known]


def record(study: Path, runs: list[SuiteRun]) -> None:
    if not (folders := [run.folder.path for run in missing(study, runs) if run.is_finished()]):
        return
    tables = build_report(folders, score_by=SCORES.get(study.name)).tables
    for name in ("curves", "scores"):  # A run counts as known once it is in the second.
        path = study / f"{name}.csv"
        new = pd.read_csv(io.StringIO(tables[name].csv()), dtype=str)
        pd.concat([read(path), new]).to_csv(path, index=False)


def main(study: Path, flags: list[str]) -> None:
    call = parse_settings(Parser("suite", __doc__), SuiteFile, flags)
    os.chdir(study)  # which may hold tasks of its own
    suite = load_suite(sorted(Path().glob("*.yaml")), call.overrides)
    try:
        if runs := missing(study, suite.runs):
            run_suite(dataclasses.replace(suite, runs=runs))
    finally:
        record(study, suite.runs)


if __name__ == "__main__":
    main(Path(__file__).resolve().parent / sys.argv[1], sys.argv[2:])
