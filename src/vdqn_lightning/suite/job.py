"""One attempt at one run, as Slurm or a local worker makes it."""

import os
import signal
import traceback
from dataclasses import dataclass, field
from typing import Any

from submitit import JobEnvironment
from submitit.helpers import DelayedSubmission

from vdqn_lightning.config import load_config, migrations
from vdqn_lightning.core.errors import InputError, RunError, Stopped, describe
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.messages import say
from vdqn_lightning.system.signals import deferring_stops


@dataclass(frozen=True)
class Job:
    """Queued Slurm jobs hold this class pickled, so its name and its fields must stay."""

    game: str
    settings: dict[str, Any]  # plain data, which another release can still unpickle
    environment: dict[str, str] = field(default_factory=dict)  # set before torch loads

    def __call__(self) -> None:
        run = SuiteRun(self.game, load_config(overrides=migrations.config_tree(self.settings)))
        os.environ.update(self.environment)
        try:
            run.folder.path.mkdir(exist_ok=True)
            with run.log.open("ab") as log:
                for descriptor in (1, 2):  # which C libraries and children write to as well
                    os.dup2(log.fileno(), descriptor)
            _train_or_requeue(run)
        except Exception as error:
            expected = isinstance(error, InputError | RunError)
            cause = str(error) if expected else describe(error)
            say(f"vdqn: error: {cause}" if expected else traceback.format_exc())
            run.error_note.write_text(cause, "utf-8", "replace")
            raise SystemExit(1) from error

    def checkpoint(self) -> DelayedSubmission:
        """What submitit requeues: the same job, since it resumes from the run folder."""
        return DelayedSubmission(self)


def _train_or_requeue(run: SuiteRun) -> None:
    """submitit's handler requeues and exits at once, so it gets its signal after the save."""
    requeue_signal = signal.Signals[f"SIG{JobEnvironment.USR_SIG}"]
    must_requeue = False

    def stop_for_requeue(*_: object) -> None:
        nonlocal must_requeue
        must_requeue = True
        signal.raise_signal(signal.SIGTERM)

    try:
        with deferring_stops():
            requeue = signal.signal(requeue_signal, stop_for_requeue)

            from vdqn_lightning.training.fit import fit

            fit(run.config)
    except Stopped:
        if must_requeue and callable(requeue) and not run.is_finished():
            requeue(requeue_signal, None)
        raise
