"""The two scores of each game that count as 0% and 100%: a built-in table's, or a user's file's."""

import csv
import io
import math
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import TABLES, Reference, atari_name, read_table
from vdqn_lightning.core.wording import listed

MAX_BYTES = 1 << 20
_COLUMNS = ["game", "random", "human"]
_ALIASES = {"low": "random", "high": "human"}
_HEADER = re.compile(r'(?im)^(.*[,;\t])? *"?game"? *([,;\t].*)?$')  # a line with the cell `game`
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,])\d{3}(\1\d{3})*(\1\d{3}|(?!\1)[.,]\d+)")  # as 1,234.5


def read_references(source: str) -> dict[str, Reference]:
    """By game. `source` is the name of a built-in table, or the path of a CSV file."""
    if source in TABLES:
        table = read_table(source)
        return {row["game"]: Reference(float(row["random"]), float(row["human"])) for row in table}
    delimiter, rows = _read_rows(source)
    point_is_decimal = delimiter == "," and not any("," in a + b for _, a, b in rows.values())
    found: dict[str, Reference] = {}
    for line, (game, *scores) in rows.items():
        place = f"{source}, line {line}"
        reference = Reference(*(_number(text, point_is_decimal, place) for text in scores))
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


def _read_rows(source: str) -> tuple[str, dict[int, list[str]]]:
    """The delimiter, and by line the texts of `_COLUMNS` in the rows below the header."""
    path = Path(source).expanduser()
    try:
        if not path.is_file():
            raise ValueError("--reference must be paper or noop, or a CSV file")
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        text = path.read_text("utf-8-sig")
        if not (header := _HEADER.search(text)):
            raise ValueError("it needs a header with game, random and human")
        delimiter, titles = max(",;\t", key=header[0].count), text.count("\n", 0, header.start())
        table = io.StringIO(text[header.start() :])
        reader = csv.reader(table, delimiter=delimiter, skipinitialspace=True, strict=True)
        lines = dict(enumerate(([cell.strip() for cell in row] for row in reader), titles + 1))
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"Cannot read {source}: {error}.") from None
    names = [_ALIASES.get(name, name) for name in map(str.lower, lines.pop(titles + 1))]
    if any(names.count(column) != 1 for column in _COLUMNS):
        raise InputError(f"{source} needs a header with game, random and human, once each.")
    rows = {}
    for line, cells in lines.items():
        if any(cells) and not cells[0].startswith("#"):
            if len(cells) > len(names):
                raise InputError(f"{source}, line {line} has more cells than the header.")
            by_name = dict(zip(names, cells, strict=False))
            rows[line] = [by_name.get(column, "") for column in _COLUMNS]
    return delimiter, rows


def _number(text: str, point_is_decimal: bool, place: str) -> float:
    """With a decimal point or a decimal comma."""
    plain = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", text).replace("−", "-")
    if _THOUSANDS_OR_DECIMALS.fullmatch(plain) and not point_is_decimal:
        raise InputError(
            f"{place}: {shown(text)} is ambiguous: it may have a decimal mark or a thousands "
            "mark. Remove a thousands mark, or add a 0 to the decimals."
        )
    if grouped := _GROUPED.fullmatch(plain):
        plain = plain.replace(grouped[1], "")
    number = float(pd.to_numeric(plain.replace(",", "."), errors="coerce"))
    if not math.isfinite(number):
        raise InputError(f"{place}: {shown(text)} is not a number such as -1234.5.")
    return number
