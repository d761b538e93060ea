"""The two scores of each game that count as 0% and 100%: a built-in table's, or a user's file's."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import TABLES, Reference, atari_name, read_table
from vdqn_lightning.results.wording import listed

MAX_BYTES = 1 << 20
_COLUMNS = ["game", "random", "human"]
_ALIASES = {"low": "random", "high": "human"}
# The first line with a cell `game`, and the delimiter beside that cell.
_HEADER = re.compile(r'(?i)(?:^|([,;\t])) *"?game"? *(?(1)(?:\1|$)|([,;\t]))')
_GROUPED = r"[+-]?[1-9]\d{0,2}([.,])\d{3}"


def read_references(source: str) -> dict[str, Reference]:
    """By game. `source` is the name of a built-in table, or the path of a CSV file."""
    if source in TABLES:
        rows = read_table(source)
        return {row["game"]: Reference(float(row["random"]), float(row["human"])) for row in rows}
    delimiter, cells = _cells(source)
    numbers = [text for _, *scores in cells.values() for text in scores]
    # 1.000 is 1 only where the file shows that its decimal mark is the point.
    has_point = delimiter == "," or any(re.search(r"\.(?!\d{3}\b)|\b0\.", n) for n in numbers)
    has_comma = any(re.search(r"^[^,]*,[^.,]*$|\..*\.", n) for n in numbers)
    found: dict[str, Reference] = {}
    for line, (game, *scores) in cells.items():
        place = f"{source}, line {line}"
        reference = Reference(*(_number(n, has_point and not has_comma, place) for n in scores))
        if not game:
            raise InputError(f"{place} names no game.")
        if reference.random == reference.human:
            raise InputError(f"{place}: the two scores of {shown(game)} are equal.")
        if found.setdefault(_key(game), reference) != reference:
            raise InputError(f"{place} gives other scores for {shown(game)} than an earlier line.")
    return found


def match_references(
    table: Mapping[str, Reference], runs: pd.DataFrame, source: str
) -> dict[str, Reference]:
    """The table under the names that the runs' games have. A built-in one is for Atari only."""
    found = dict(table)
    games = runs.groupby("game", as_index=False)[["environment", "is_atari"]].first()
    for game, environment, is_atari in games.to_numpy():
        keys = (
            [environment] * is_atari if source in TABLES else [game, _key(game), _key(environment)]
        )
        if known := [table[key] for key in keys if key in table]:
            found[game] = known[0]
        else:
            found.pop(game, None)
    if source not in TABLES and len(games) and found.keys().isdisjoint(games["game"]):
        names = listed(games["game"])
        raise InputError(f"{source} has none of the runs' games, which are: {names}.")
    return found if source in TABLES else dict(sorted(found.items()))


def _key(game: str) -> str:
    return atari_name(game) or game.casefold()


def _cells(source: str) -> tuple[str, dict[int, list[str]]]:
    """The delimiter, and by line the cells of `_COLUMNS` in the rows below the header."""
    path = Path(source).expanduser()
    try:
        if not path.is_file():
            raise ValueError("--reference must be paper or noop, or a CSV file")
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        lines = path.read_text("utf-8-sig").split("\n")
        match = next(filter(None, map(_HEADER.search, lines)), None)
        delimiter = match[1] or match[2] if match else ","
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"Cannot read {source}: {error}.") from None
    header: list[str] = []
    cells = {}
    for line, row in rows:
        names = [_ALIASES.get(cell.lower(), cell.lower()) for cell in row]
        if all(names.count(column) == 1 for column in _COLUMNS):
            header = names
        elif header and any(row) and not row[0].startswith("#"):
            if any(row[len(header) :]):
                raise InputError(f"{source}, line {line} has more cells than the header.")
            cells[line] = [dict(zip(header, row, strict=False)).get(name, "") for name in _COLUMNS]
    if not header:
        raise InputError(f"{source} needs a header with game, random and human, once each.")
    return delimiter, cells


def _number(text: str, point_is_decimal: bool, place: str) -> float:
    """A number as spreadsheets write it, with either decimal mark and with grouped thousands."""
    plain = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", text).replace("−", "-")
    if grouped := re.fullmatch(_GROUPED + r"((\1\d{3})*((?!\1)[.,]\d+)?)", plain):
        if not grouped[2] and not (grouped[1] == "." and point_is_decimal):
            raise InputError(
                f"{place}: {shown(text)} is ambiguous: it may have a decimal mark or a thousands "
                "mark. Remove a thousands mark, or add a 0 to the decimals."
            )
        plain = plain.replace(grouped[1], "") if grouped[2] else plain
    plain = plain.replace(",", ".")
    if not re.fullmatch(r"[+-]?(\d{1,30}\.?\d*|\.\d+)([eE][+-]?0*\d\d?)?", plain):
        raise InputError(f"{place}: {shown(text)} is not a number.")
    return float(plain)
