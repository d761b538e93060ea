"""The whole experiment: every run of every arm, into one run folder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.files import replace_text
from vdqn_lightning.system.messages import say
from vdqn_lightning.tabular.config import TabularConfig
from vdqn_lightning.tabular.curves import Curves, measure_curve
from vdqn_lightning.tabular.figures import save_figures
from vdqn_lightning.tabular.pool import job_pool
from vdqn_lightning.tabular.sequences import Sequences, record_sequences
from vdqn_lightning.tabular.summary import summarize


@dataclass(frozen=True)
class TabularRun:
    dir: Path
    curves: Curves
    sequences: Sequences
    summary: str


def run_tabular(config: TabularConfig) -> TabularRun:
    """Run the experiment, and write `curves.csv` and the figures into a new run folder."""
    folder = RunFolder.named(config.run.root, config.run.name, "tabular")
    folder.require_unused()
    with folder.locked():
        folder.require_unused()  # another process may have used it since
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
    runs = range(config.runs_per_arm)
    plays = len(config.arms) * len(runs) + 2  # recording the sequences takes two
    with job_pool(config.threads, plays * config.train.episodes) as (pool, advance):
        recording = pool.submit(record_sequences, config, advance)
        jobs = {
            arm: [pool.submit(measure_curve, config, arm, run, advance) for run in runs]
            for arm in config.arms
        }
        sequences = recording.result()
        returns, steps = {}, 0
        for number, (arm, futures) in enumerate(jobs.items(), start=1):
            curves, counts = zip(*(future.result() for future in futures), strict=True)
            returns[arm] = np.stack(curves)
            steps += sum(counts)
            say(f"Finished {arm}, arm {number} of {len(jobs)}")
    return Curves(config.evaluated_after, config.eval.epsilons, returns), sequences, steps
