"""Which steps the local files of a W&B run hold.

The client writes a folder for each stretch of a run, from one start to the next end. We leave a
note there with the steps that the stretch holds, since the client cannot read its files back.
"""

import json
from pathlib import Path

from vdqn_lightning.system.files import replace_text
from vdqn_lightning.training.wandb import private

_NOTE = "vdqn-steps.json"


def write_note(stretch: Path, after: int, until: int | None) -> None:
    """It holds the steps above `after` and up to `until`, which is None until it is closed."""
    size = 0 if until is None else stretch.stat().st_size
    replace_text(stretch.with_name(_NOTE), json.dumps([after, until, size]))


def last_step(stretch: Path, resumed_at: int, can_resend: bool) -> int:
    """The step up to which a resume need not log again, as far as this stretch tells."""
    note = stretch.with_name(_NOTE)
    after, until, size = json.loads(note.read_text()) if note.exists() else (0, None, 0)
    if until is None or stretch.stat().st_size < size:
        # A kill has cut it at an unknown step. Where we can, the next stretch replaces it.
        until = after if can_resend and private.exclude_from_sync(stretch) else resumed_at
        write_note(stretch, after, until)
    return int(until)
