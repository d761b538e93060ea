"""The tables of a report, by the names of their files."""

from functools import partial

import pandas as pd

from vdqn_lightning.core.wording import listed
from vdqn_lightning.results.draw import published
from vdqn_lightning.results.draw.table import Show, Table, in_words
from vdqn_lightning.results.draw.tuning import tuning_table
from vdqn_lightning.results.read.saved import curves_frame
from vdqn_lightning.results.stats import bootstrap
from vdqn_lightning.results.stats.study import Study
from vdqn_lightning.results.stats.verdicts import COLUMNS, PUBLISHED, pairs

_MEAN = ["runs", "mean", "mean_low", "mean_high"]
_CHANCE = ["p_improvement", "p_improvement_low", "p_improvement_high"]
# By name: the title, and the caption with the names of its stock phrases.
_TEXTS = {
    "method_ranking": (
        "Ranking of methods",
        "By mean raw score; only a verdict says that two methods differ. {t} A run's time leaves "
        "out its evaluations and checkpoints, and depends on its machine.{marks}",
    ),
    "verdicts": (
        "Verdicts",
        "Differences of mean raw scores. {scoring} The intervals hold together at 95% over all "
        "comparisons ({comparisons}). A verdict needs an interval that leaves out 0.{marks}",
    ),
    "ranking": ("Ranking of settings", "Each method's, by mean raw score. {scoring} {t}{marks}"),
    "summary": ("Table 1: normalized scores", "{scoring} {normalized} {bootstrap}"),
    "summary_own_games": (
        "Methods with more games",
        "On all their own games, so rows may not be comparable. {scoring} {normalized} {bootstrap}",
    ),
    "comparisons": (
        "Against the baseline",
        "On the games that the two share. Gains are in percentage points. Wins and losses count "
        "any difference, and are not verdicts. {chance} {scoring} {normalized} {bootstrap}",
    ),
    "other_environments": (
        "Environments without reference scores",
        "{scoring} {chance} In brackets: 95% intervals, by t for a mean and by the "
        "bootstrap for a probability.{marks}",
    ),
    "table3_normalized": ("Table 3: mean normalized scores", "{scoring} {normalized}{marks}"),
    "table4_raw": ("Table 4: mean raw scores", "{scoring}{marks}"),
    "settings": ("Settings", "Where each method departs from the defaults, the paper's V-DQN."),
    "scores": ("Every score", "{scoring} {normalized}"),
    "curves": ("Curves", "Each run's evaluations and its means in training."),
    "runs": ("Runs", "Every run that was used."),
    "left_out": ("Left out", "Runs, files and lines that no result rests on."),
}


def make_tables(study: Study) -> dict[str, Table]:
    """Some may have no rows."""
    phrases = {
        "scoring": study.scoring,
        "marks": study.legend,
        "comparisons": study.comparisons,
        "normalized": "Normalized as 100 × (agent − random) / |human − random|, with the "
        f"reference scores `{study.options.reference}`.",
        "chance": "The probability of improvement is the chance that a run beats the baseline's.",
        "t": "In brackets: 95% t intervals.",
        "bootstrap": "In brackets: 95% bootstrap intervals, from resampling the runs within each "
        "game, or the games if one has a single run. Too few runs give none.",
    }
    tables = published.tables() if study.options.paper else {}
    for name, content in _contents(study).items():
        title, caption = _TEXTS[name]
        tables[name] = Table(title, caption.format(**phrases), *content)
    return tables | {"tuning": tuning_table(study.trials)}


def _contents(study: Study) -> dict[str, tuple[pd.DataFrame, Show]]:
    cells, runs = study.cells, study.runs
    any_failed = bool(cells["failed"].any())
    verdicts = study.verdicts[COLUMNS + ["failed", "baseline_failed"] * any_failed + ["marks"]]
    in_percent = partial(in_words, **dict.fromkeys((*bootstrap.AGGREGATES, "normalized"), "%"))
    wider = [label for label in study.percents if study.games_of(label) != study.scope_of(label)]
    scores = study.scores[["label", "game", "seed", "raw", "normalized"]].astype({"seed": "Int64"})
    changes = runs[runs["changes"] != ""].groupby(["label", "changes"], sort=False)["game"]
    settings = changes.agg(lambda games: listed(games.unique())).reset_index(name="games")
    curves = curves_frame(runs, study.points, study.references, vars(study.options))
    used = runs[["label", "game", "seed", "state", "steps", "evaluations", "folder"]]
    used = used.assign(evaluations=0) if study.by_training else used
    return {
        "method_ranking": _marked(_ranked(cells, ["game"])),
        "verdicts": _marked(verdicts),
        "ranking": _marked(_ranked(cells, ["game", "family"]).drop(columns="minutes")),
        "summary": (_sourced(study, study.summary), in_percent),
        "summary_own_games": (_sourced(study, study.summarize(wider, study.games_of)), in_percent),
        "comparisons": (_sourced(study, _comparisons(study)), in_words),
        "other_environments": _marked(_other_environments(study)),
        "table3_normalized": _by_game(study, "normalized", [], "%"),
        "table4_raw": _by_game(study, "mean", ["random", "human"], ""),
        "settings": (settings[["label", "games", "changes"]], in_words),
        "scores": (
            _sourced(study, scores).join(study.scores[["failure"] * any_failed]),
            in_percent,
        ),
        "curves": (curves, in_words),
        "runs": (used.rename(columns={"state": "status", "steps": "agent_steps"}), in_words),
        "left_out": (pd.DataFrame(study.left_out, columns=["folder", "why"]), in_words),
    }


def _marked(rows: pd.DataFrame) -> tuple[pd.DataFrame, Show]:
    """People see a row's `marks` after its mean or difference. The CSV file does not hold them."""
    marks = rows["marks"]
    return rows.drop(columns="marks"), partial(in_words, mean=marks, difference=marks)


def _sourced(study: Study, frame: pd.DataFrame) -> pd.DataFrame:
    """The paper does not say which evaluation its scores come from."""
    is_published = frame["label"].map(study.methods["role"]) == PUBLISHED
    score_by = is_published.map({True: PUBLISHED, False: study.options.score_by})
    return frame.assign(reference=study.options.reference, score_by=score_by)


def _by_game(study: Study, column: str, ends: list[str], unit: str) -> tuple[pd.DataFrame, Show]:
    """A row for each game and a column for each method, after those `ends` of the reference."""
    cells = study.cells.dropna(subset=column).set_index(["game", "label"])
    games = [game for game in study.games if game in cells.index.unique("game")]
    first = study.reference_scores(games).assign(game=games)[["game", *ends]]
    source = _sourced(study, first[[]].assign(label=study.cells["label"][0])).drop(columns="label")

    def wide(values: pd.Series) -> pd.DataFrame:
        return values.unstack().reindex(columns=cells.index.unique("label"))

    def show(_: pd.DataFrame) -> pd.DataFrame:
        texts = in_words(cells[[column]], **{column: unit + cells["marks"]})
        return pd.concat([in_words(first), wide(texts.iloc[:, 0])], axis=1)

    return pd.concat([first, wide(cells[column]), source], axis=1), show


def _ranked(cells: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The groups of `keys` that have several cells, the best first."""
    groups = cells[cells["role"] != PUBLISHED].groupby(keys, sort=False)
    ranks = groups["mean"].rank(method="min", ascending=False).astype(int)
    ranked = cells.loc[ranks.index].assign(rank=ranks, group=groups.ngroup())
    ranked = ranked[groups["mean"].transform("size") > 1].sort_values(["game", "group", "rank"])
    return ranked[["game", "rank", "label", *_MEAN, "minutes", "marks"]]


def _comparisons(study: Study) -> pd.DataFrame:
    rows = [
        {"label": label, "baseline": baseline, "games": len(gains)}
        | {"wins": (gains > 0).sum(), "losses": (gains < 0).sum()}
        | bootstrap.compare(study.sample(label, gains.index), study.sample(baseline, gains.index))
        for (label, baseline), gains in study.gains.items()
    ]
    return pd.DataFrame(rows, columns=None if rows else ["label"])


def _other_environments(study: Study) -> pd.DataFrame:
    cells = study.cells[~study.cells["game"].isin(list(study.references))]
    found = [pair for _, played in cells.groupby("game") for pair in pairs(played, study.options)]
    chances = [{"baseline": b.label} | bootstrap.compare([a.raw], [b.raw]) for a, b in found]
    against = pd.DataFrame(chances, [a.Index for a, _ in found], ["baseline", *_CHANCE])
    frame = cells.join(against).sort_values("game", kind="stable", ignore_index=True)
    columns = ["game", "label", *_MEAN[:2], "baseline", _CHANCE[0], *_MEAN[2:], *_CHANCE[1:]]
    return _sourced(study, frame[[*columns, "marks"]]).drop(columns="reference")
