"""Atari games by any of their usual names, and their published reference scores."""

import csv
import functools
import re
from importlib import resources
from typing import NamedTuple

# paper: Tables 3 and 4 of arXiv 2011.08649. noop: the no-op-start scores in DeepMind's DQN Zoo.
TABLES = {"paper": "paper_scores.csv", "noop": "noop_reference_scores.csv"}


class Reference(NamedTuple):
    random: float
    human: float

    def normalize(self, score: float) -> float:
        """Eq. 12, in percent. Dividing by the absolute gap keeps a better score better."""
        return 100 * (score - self.random) / abs(self.human - self.random)


def game_key(env_id: str) -> str:
    """One key for `SpaceInvaders`, `space_invaders`, `ALE/SpaceInvaders-v5` and the like."""
    name = env_id.strip().lower().removeprefix("ale_py:").removeprefix("ale/")
    name = re.sub(r"(noframeskip|deterministic)?-v[045]$|noframeskip$", "", name)
    return re.sub(r"[\s_'-]", "", name)


def read_table(table: str) -> list[dict[str, str]]:
    text = (resources.files("vdqn_lightning") / "data" / TABLES[table]).read_text("utf-8")
    return list(csv.DictReader(text.splitlines()))


@functools.cache
def reference_scores(table: str) -> dict[str, Reference]:
    """Random and human scores, by `game_key`."""
    return {
        game_key(row["game"]): Reference(float(row["random"]), float(row["human"]))
        for row in read_table(table)
    }


@functools.cache
def atari_name(name: str) -> str | None:
    """The game as the tables spell it, or None if `name` is no Atari game of theirs."""
    return {game_key(row["game"]): row["game"] for row in read_table("noop")}.get(game_key(name))
