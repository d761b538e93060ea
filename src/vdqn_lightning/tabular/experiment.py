"""The whole experiment: every run of every arm, into one run folder."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import numpy as np
from tqdm import tqdm

from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.files import replace_text
from vdqn_lightning.system.messages import say
from vdqn_lightning.tabular.config import TabularConfig
from vdqn_lightning.tabular.curves import Curves, summarize
from vdqn_lightning.tabular.figures import save_figures
from vdqn_lightning.tabular.learner import measure_curve
from vdqn_lightning.tabular.sequences import Sequences, record_sequences


@dataclass(frozen=True)
class TabularRun:
    dir: Path
    curves: Curves
    sequences: Sequences
    summary: str


def run_tabular(config: TabularConfig) -> TabularRun:
    """Run the experiment, and write `curves.csv` and the figures into a new run folder."""
    folder = RunFolder.named(config.run.root, config.run.name, "tabular")
    with folder.locked():
        folder.require_unused()
        with folder.running("tabular"):
            replace_text(folder.config, config.to_yaml())
            say(f"Run folder: {folder.path}")
            curves, sequences, steps = _measure(config)
            folder.require_held()
            replace_text(folder.path / "curves.csv", curves.to_csv())
            folder.update_record(agent_steps=steps)
            save_figures(folder.path, curves, sequences, config.train.alpha)
    return TabularRun(folder.path, curves, sequences, summarize(curves))


def _measure(config: TabularConfig) -> tuple[Curves, Sequences, int]:
    """Also gives the training steps of all runs together."""
    runs = list(itertools.product(config.arms, range(config.runs_per_arm)))
    stop = Event()
    with ThreadPoolExecutor(config.threads or usable_cores()) as pool:
        try:
            recording = pool.submit(record_sequences, config, stop)
            results = pool.map(lambda run: measure_curve(config, run[0], run[1], stop), runs)
            sequences = recording.result()
            returns, steps = zip(*tqdm(results, total=len(runs), unit="run"), strict=True)
        finally:
            stop.set()  # So every job ends soon after an error or a signal.
    by_arm = dict(zip(config.arms, np.split(np.array(returns), len(config.arms)), strict=True))
    return Curves(config.evaluated_after, config.eval.epsilons, by_arm), sequences, sum(steps)
