"""Which runs are seeds of one method on one game. Names alone do not decide it."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import pandas as pd

from vdqn_lightning.config.algorithms import ALGORITHMS, CONTROL_LABEL
from vdqn_lightning.config.methods import method_labels
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import atari_name
from vdqn_lightning.core.wording import listed
from vdqn_lightning.results.read.folders import LeftOut
from vdqn_lightning.results.read.settings import (
    CONTROL,
    RIVAL,
    SOURCE,
    WITH_SIGMA,
    spelled_publicly,
)

_FIRST_LABELS = [a.labels[kind] for a in ALGORITHMS.values() for kind in ("none", "variance", "td")]


def name_games(runs: pd.DataFrame, with_published: bool) -> pd.DataFrame:
    """Where one name stands for several environments, or versions of one, each gets its own."""
    game, environment = runs["game"], runs["environment"]
    is_shared = environment.groupby(game).transform("nunique") > 1
    is_shared |= with_published & (game.map(atari_name) == game)
    game = game.mask(is_shared & (game != environment), game + " (" + environment + ")")
    sources = pd.DataFrame(list(runs["env_sources"]), runs.index)
    for key, digests in sources.sort_index(axis=1).items():  # An unknown one splits nothing.
        is_edited = digests.groupby(runs["game"]).transform("nunique") > 1
        game = game.mask(is_edited, game + f" ({key}=" + digests.fillna("unknown") + ")")
    return runs.assign(game=_made_unique(game, runs["env_arguments"]))


def name_methods(runs: pd.DataFrame, aggregated: Collection[str], notes: list[str]) -> pd.DataFrame:
    """The runs in the report's order, with a `label` for each setting of each method.

    A label is split alike on all `aggregated` games, and any other environment stands alone.
    Warnings go to `notes`.
    """
    labels = []
    scope = runs["game"].mask(runs["game"].isin(aggregated), "")
    for (label, alone), group in runs.groupby(["label", scope]):
        keys = sorted({k for _, own in group.groupby("game")["settings"] for k in _differing(own)})
        names = group["label"]
        if keys:
            details = [f"{label} ({spelled_publicly(own, keys)})" for own in group["settings"]]
            values = [str([own.get(key) for key in keys]) for own in group["settings"]]
            names = _made_unique(pd.Series(details, group.index), pd.Series(values, group.index))
            notes.append(
                f"Runs labelled {label}{alone and ' on '}{alone} differ in {listed(keys)}, "
                f"so they count as {names.nunique()} methods."
            )
        notes += [
            f"{name} is aggregated over games that were run with different {listed(across)}."
            for name, own in group["settings"].groupby(names)
            if (across := _differing(own))
        ]
        labels.append(names)
    place = runs["family"].map(lambda name: (*_FIRST_LABELS, name).index(name))
    runs = runs.assign(label=pd.concat(labels), place=place)
    return runs.assign(role=_roles(runs)).sort_values(["place", "label", "game", "seed"])


def one_run_a_seed(runs: pd.DataFrame, left_out: LeftOut) -> pd.DataFrame:
    """A copy or a second try is no independent sample. The one that got furthest stays."""
    ranked = runs.sort_values(["steps", "folder"], ascending=[False, True])
    seeds = ranked.groupby(["label", "game", "seed"])
    repeats = ranked.assign(kept=seeds["folder"].transform("first"))[seeds.cumcount() > 0]
    for folder, seed, kept in repeats[["folder", "seed", "kept"]].to_numpy():
        left_out.append((folder, f"Same settings and seed ({seed}) as {kept}."))
    return runs.drop(repeats.index)


def chosen(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The rows whose label or family is among `names`, in their order; or else all rows."""
    places = {name: place for place, name in enumerate(names)}
    place = frame["label"].map(places).fillna(frame["family"].map(places))
    return frame.loc[place.dropna().sort_values(kind="stable").index] if names else frame


def resolve(names: Sequence[str], frame: pd.DataFrame) -> list[str]:
    """The labels and families of `frame` that these labels, presets, files and `all` stand for.

    A name that stands for none stays as it is.
    """
    known = {*frame["label"], *frame["family"]}

    def meant_by(name: str) -> list[str]:
        with suppress(InputError):
            if name not in known and (labels := [m for m in method_labels(name) if m in known]):
                return labels
        return [name]

    found = list(dict.fromkeys(label for name in names for label in meant_by(name)))
    if "all" in found and "all" not in known:
        others = frame["family"][~frame["label"].isin(found) & ~frame["family"].isin(found)]
        place = found.index("all")
        found[place : place + 1] = others.unique()
    return found


def _roles(runs: pd.DataFrame) -> pd.Series:
    is_named = runs["family"] == CONTROL_LABEL
    role = runs["role"].mask(is_named & (runs["role"] == WITH_SIGMA), CONTROL)
    other = runs["other_exploration"]
    shared_with_sigma = (role == WITH_SIGMA).groupby([runs["game"], other]).transform("any")
    return role.mask((role == CONTROL) & ~is_named & (other != "") & ~shared_with_sigma, RIVAL)


def _made_unique(names: pd.Series, values: pd.Series) -> pd.Series:
    """Adds primes where one name stands for several values, as it does if they are secret."""
    ranks = values.groupby(names).transform(lambda own: own.factorize(sort=True)[0])
    return names + ranks.map(lambda rank: "'" * rank)


def _differing(settings: pd.Series) -> list[str]:
    """An unknown version of a module differs from none."""
    return [
        key
        for key in sorted(set().union(*settings))
        if len({repr(s.get(key)) for s in settings if key in s or not key.startswith(SOURCE)}) > 1
    ]
