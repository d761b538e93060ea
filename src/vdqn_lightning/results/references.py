"""The two scores of each game that count as 0% and 100%: a built-in table's, or a user's file's."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import TABLES, Reference, game_key, read_table, reference_scores
from vdqn_lightning.results.runs import Run, atari_name
from vdqn_lightning.results.wording import listed

MAX_BYTES = 1 << 20
_COLUMNS = ["game", "random", "human"]
_ALIASES = {"low": "random", "high": "human"}


def read_references(source: str) -> dict[str, Reference]:
    """By game. `source` is the name of a built-in table, or the path of a CSV file."""
    if source in TABLES:
        by_key = reference_scores(source)
        return {row["game"]: by_key[game_key(row["game"])] for row in read_table(source)}
    found: dict[str, Reference] = {}
    delimiter, rows = _rows(_text(source), source)
    for line, (game, *scores) in rows.items():
        place = f"{source}, line {line}"
        reference = Reference(*(_number(score, delimiter, place) for score in scores))
        if not game:
            raise InputError(f"{place} names no game.")
        if reference.random == reference.human:
            raise InputError(f"{place}: the two scores of {shown(game)} are equal.")
        if found.setdefault(_key(game), reference) != reference:
            raise InputError(f"{place} gives other scores for {shown(game)} than an earlier line.")
    return found


def match_references(
    table: Mapping[str, Reference], runs: Sequence[Run], source: str
) -> dict[str, Reference]:
    """The table under the names that the runs' games have. A built-in one is for Atari only."""
    found = dict(table)
    for run in sorted(runs, key=lambda run: run.game):
        if source in TABLES:
            keys = [run.environment] if run.is_atari else []
        else:
            keys = [run.game, _key(run.game), _key(run.environment)]
        if known := [table[key] for key in keys if key in table]:
            found[run.game] = known[0]
        else:
            found.pop(run.game, None)
    if source in TABLES:
        return found
    if runs and not any(run.game in found for run in runs):
        games = listed(sorted({run.game for run in runs}))
        raise InputError(f"{source} has none of the runs' games, which are: {games}.")
    return dict(sorted(found.items()))


def _key(game: str) -> str:
    return atari_name(game) or game.casefold()


def _text(source: str) -> str:
    path = Path(source).expanduser()
    try:
        if not path.is_file():
            raise InputError(
                f"--reference must be paper or noop, or a CSV file. There is no {shown(source)}."
            )
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{source} is larger than the limit of {MAX_BYTES >> 20} MiB.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8 text. Save it as CSV UTF-8.") from None


def _rows(text: str, source: str) -> tuple[str, dict[int, list[str]]]:
    """The delimiter, and by line the cells of `_COLUMNS` in the rows below the header."""
    for delimiter in ",;\t":
        reader = csv.reader(text.split("\n"), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"{source}, line {reader.line_num}: {error}.") from None
        header: list[str] = []
        rows = {}
        for line, cells in lines:
            names = [_ALIASES.get(cell.lower(), cell.lower()) for cell in cells]
            if all(names.count(column) == 1 for column in _COLUMNS):
                header = names
            elif header and any(cells) and not cells[0].startswith("#"):
                if any(cells[len(header) :]):
                    raise InputError(f"{source}, line {line} has more cells than the header.")
                by_name = dict(zip(header, cells, strict=False))
                rows[line] = [by_name.get(column, "") for column in _COLUMNS]
        if header:
            return delimiter, rows
    raise InputError(f"{source} needs a header with the columns game, random and human, once each.")


def _number(text: str, delimiter: str, place: str) -> float:
    """A number as spreadsheets write it. Those that put semicolons between cells write 1,5."""
    plain = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", text).replace("−", "-")
    marks = "[.,]" if delimiter == ";" else ","
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}{marks}\d{{3}}", plain):
        raise InputError(
            f"{place}: {shown(text)} may have a decimal mark or a thousands mark. Remove a "
            "thousands mark, or add a 0 to the decimals."
        )
    if grouped := re.fullmatch(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", plain):
        plain = plain.replace(grouped[1], "") if grouped[2] or grouped[3] else plain
    plain = plain.replace(",", ".")
    if not re.fullmatch(r"[+-]?(\d{1,30}\.?\d*|\.\d+)([eE][+-]?0*\d\d?)?", plain):
        raise InputError(f"{place}: {shown(text)} is not a number.")
    return float(plain)
