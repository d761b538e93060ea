"""The whole experiment: every run of every arm, into one run folder."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.files import replace_text
from vdqn_lightning.system.messages import say
from vdqn_lightning.tabular.config import TabularConfig
from vdqn_lightning.tabular.curves import Curves, summarize
from vdqn_lightning.tabular.figures import save_figures
from vdqn_lightning.tabular.kernel import Floats
from vdqn_lightning.tabular.learner import Advance, Learner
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
    bar = tqdm(total=plays * config.train.episodes, unit=" episodes", unit_scale=True, disable=None)
    pool, closing = ThreadPoolExecutor(config.threads or usable_cores()), threading.Event()

    def advance(episodes: int) -> None:
        if closing.is_set():  # So every job ends soon after an error or a signal.
            raise CancelledError
        with bar.get_lock():
            bar.update(episodes)

    try:
        recording = pool.submit(record_sequences, config, advance)
        jobs = {
            arm: [pool.submit(measure_curve, config, arm, run, advance) for run in runs]
            for arm in config.arms
        }
        sequences = recording.result()
        returns: dict[str, Floats] = {}
        steps = 0
        for number, (arm, futures) in enumerate(jobs.items(), start=1):
            curves, counts = zip(*(future.result() for future in futures), strict=True)
            returns[arm] = np.stack(curves)
            steps += sum(counts)
            say(f"Finished {arm}, arm {number} of {len(jobs)}")
    finally:
        closing.set()
        pool.shutdown(cancel_futures=True)
        bar.close()
    return Curves(config.evaluated_after, config.eval.epsilons, returns), sequences, steps


def measure_curve(
    config: TabularConfig, arm: str, run: int, advance: Advance
) -> tuple[Floats, int]:
    """Train one run. Gives its mean returns [evaluations, epsilons] and its training steps."""
    learner = Learner(config, arm, run)
    returns, steps = [], 0
    for episodes in config.evaluated_after:
        for stretch in learner.train_until(episodes):
            steps += len(stretch.pairs)
            advance(stretch.episodes)
        returns.append([learner.evaluate(config.eval.episodes, e) for e in config.eval.epsilons])
    return np.array(returns), steps
