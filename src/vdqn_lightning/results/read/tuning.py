"""`tuning.csv`, in which `vdqn compare --tune` keeps a row for each setting that it tried."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from vdqn_lightning.config.migrations import split_label
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.secrets import plain_words
from vdqn_lightning.results.read.folders import TUNING_FILE, LeftOut
from vdqn_lightning.results.read.saved import read_texts
from vdqn_lightning.results.read.settings import spelled_publicly

_SINCE_FORMAT_4 = ["runs", "failed", "error", "edge"]
COLUMNS = ["label", "settings", "score", "chosen", *_SINCE_FORMAT_4]


def read_tuning(folders: Sequence[Path], left_out: LeftOut) -> pd.DataFrame:
    """`COLUMNS`, and each row's `file`. A comparison's folder holds that file beside `runs/`."""
    homes = [f.parent if f.name == "runs" else f for f in map(Path.resolve, folders)]
    rows = []
    for file in filter(Path.is_file, dict.fromkeys(home / TUNING_FILE for home in homes)):
        try:
            rows += (
                read_texts(file, COLUMNS, _SINCE_FORMAT_4).assign(file=str(file)).to_dict("records")
            )
        except InputError as error:
            left_out.append((str(file), str(error)))
    texts = pd.DataFrame(rows, columns=[*COLUMNS, "file"], dtype=object)
    numbers = texts[["score", "runs", "failed"]].apply(pd.to_numeric, errors="coerce").astype(float)
    return texts.assign(
        settings=texts["settings"].where(texts["runs"] != "", texts["settings"].map(_converted)),
        score=numbers["score"],
        chosen=texts["chosen"].str.lower() == "true",
        runs=numbers["runs"].round().astype("Int64"),
        failed=numbers["failed"].round().astype("Int64"),
        error=texts["error"].map(plain_words),
    )


def _converted(older_settings: str) -> str:
    """Earlier formats hid fewer of the user's arguments."""
    _, point = split_label(f"Trial ({older_settings})")
    return spelled_publicly(point, point)
