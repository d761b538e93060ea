"""The tables of a report, by the names of their files."""

import pandas as pd

from vdqn_lightning.results.draw import published
from vdqn_lightning.results.draw.cells import figures, headed
from vdqn_lightning.results.draw.table import Table
from vdqn_lightning.results.read.saved import curves_frame
from vdqn_lightning.results.stats import bootstrap
from vdqn_lightning.results.stats.study import Study
from vdqn_lightning.results.stats.verdicts import COLUMNS, PUBLISHED, pairs
from vdqn_lightning.results.wording import counted, decimals, listed

_MEAN = ["runs", "mean", "mean_low", "mean_high"]
_GAINS = ["p_improvement", "median_gain", "mean_gain", "iqm_gain"]
_T = "In brackets: 95% t intervals."
_BOOTSTRAP = (
    "In brackets: 95% bootstrap intervals, from resampling the runs within each game, or the games "
    "where most have a single run."
)


def make_tables(study: Study) -> dict[str, Table]:
    """In the order of the page. Some may have no rows."""
    shared = len(study.shared_games)
    scope = f"the {counted(shared, 'game')} that all have played" if shared else "their own games"
    wider = [label for label in study.percents if study.games_of(label) != study.scope_of(label)]
    all_games = "all their own games, so rows may not be comparable"
    curves = curves_frame(study.runs, study.points, study.references, vars(study.options))
    return {
        "method_ranking": _method_ranking(study),
        "verdicts": _verdicts(study),
        "ranking": _ranking(study),
        "summary": _aggregates(study, "Table 1: normalized scores", scope, study.summary),
        **(published.tables() if study.options.paper else {}),
        "summary_own_games": _aggregates(
            study, "Methods with more games", all_games, study.summarize(wider, study.games_of)
        ),
        "comparisons": _comparisons(study),
        "other_environments": _other_environments(study),
        "table3_normalized": _normalized(study),
        "table4_raw": _raw(study),
        "settings": _settings(study),
        "scores": _scores(study),
        "curves": Table("Curves", "Each run's evaluations and its means in training.", curves),
        "runs": _runs(study),
        "left_out": _left_out(study),
    }


def _verdicts(study: Study) -> Table:
    verdicts = study.verdicts
    frame = verdicts[COLUMNS]
    texts = {key: figures(verdicts, key, verdicts["digits"]) for key in ("low", "high")}
    texts["difference"] = figures(verdicts, "difference", verdicts["digits"], verdicts["marks"])
    shown = headed(frame, **texts)
    if study.cells["failed"].any():
        frame = frame.join(verdicts[["failed", "baseline_failed"]])
    caption = (
        f"Differences of mean raw scores. {study.scoring} The intervals are Welch's, widened to "
        f"hold together at 95% over {counted(study.comparisons, 'comparison')} and for two-humped "
        f"scores. A verdict needs an interval that leaves out 0.{study.legend}"
    )
    return Table("Verdicts", caption, frame, shown)


def _ranked(cells: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, pd.Series]:
    """The groups of `keys` that have several cells, the best first; and their means as text."""
    groups = cells[cells["role"] != PUBLISHED].groupby(keys, sort=False)
    means = groups["mean"]
    ranks = means.rank(method="min", ascending=False).astype(int)
    ranked = cells.loc[ranks.index].assign(rank=ranks, group=groups.ngroup())
    ranked = ranked[means.transform("size") > 1].sort_values(["game", "group", "rank"])
    digits = ranked["game"].map({g: decimals(*own) for g, own in ranked.groupby("game")["mean"]})
    return ranked, figures(ranked, "mean", digits, ranked["marks"])


def _method_ranking(study: Study) -> Table:
    ranked, means = _ranked(study.cells, ["game"])
    frame = ranked[["game", "rank", "label", *_MEAN, "minutes"]]
    minutes = figures(frame, "minutes", decimals(frame["minutes"].max()))
    shown = headed(frame, mean=means, minutes=minutes).dropna(axis=1, how="all")
    timed = " A run's time leaves out its evaluations and checkpoints, and depends on its machine."
    caption = (
        f"By mean raw score; only a verdict says that two methods differ. {_T}"
        f"{timed if minutes.notna().any() else ''}{study.legend}"
    )
    return Table("Ranking of methods", caption, frame, shown)


def _ranking(study: Study) -> Table:
    ranked, means = _ranked(study.cells, ["game", "family"])
    frame = ranked[["game", "rank", "label", *_MEAN]]
    caption = (
        f"The settings of each method by mean raw score. {study.scoring} {_T} The winner's score "
        f"is optimistic, since it was picked for being high.{study.legend}"
    )
    return Table("Ranking of settings", caption, frame, headed(frame, mean=means))


def _aggregates(study: Study, title: str, scope: str, summary: pd.DataFrame) -> Table:
    texts = {name: figures(summary, name, 1, "%") for name in bootstrap.AGGREGATES}
    caption = (
        f"Median, mean and interquartile mean of the methods on {scope}. {study.scoring} "
        f"{study.normalization} {_BOOTSTRAP}"
    )
    return Table(title, caption, _with_provenance(study, summary), headed(summary, **texts))


def _comparisons(study: Study) -> Table:
    rows = []
    for labels, gains in study.gains.items():
        estimate = bootstrap.compare(*(study.sample(label, list(gains.index)) for label in labels))
        record = len(gains), (gains > 0).sum(), (gains < 0).sum()
        rows.append([*labels, *record, *estimate.cells])
    names = ["label", "baseline", "games", "wins", "losses", *bootstrap.column_names(_GAINS)]
    frame = pd.DataFrame(rows, columns=names)
    texts = {name: figures(frame, name, 1 if "gain" in name else 2) for name in _GAINS}
    caption = (
        "On the games that the two share. The probability of improvement is the chance that a run "
        "beats a run of the baseline on a random game; gains are in percentage points. Wins and "
        "losses count any difference, however small, and are not verdicts. "
        f"{study.scoring} {study.normalization} {_BOOTSTRAP}"
    )
    shown = headed(frame, **texts)
    return Table("Against the baseline", caption, _with_provenance(study, frame), shown)


def _other_environments(study: Study) -> Table:
    cells = study.cells[~study.cells["game"].isin(list(study.references))]
    cells = cells.sort_values("game", kind="stable")
    chances = {}
    for _, played in cells.groupby("game"):
        for ours, theirs in pairs(played, study.options):
            value, low, high, _ = bootstrap.compare([ours.raw], [theirs.raw])
            chances[ours.Index] = theirs.label, value[0], low[0], high[0]
    ends = ["p_improvement_low", "p_improvement_high"]
    against = pd.DataFrame(chances.values(), list(chances), ["baseline", "p_improvement", *ends])
    frame = cells.join(against)
    frame = frame[["game", "label", "runs", "mean", "baseline", "p_improvement", *_MEAN[2:], *ends]]
    caption = (
        f"Raw scores. {study.scoring} {_T} The probability of improvement is the chance that a run "
        f"beats one of the baseline's.{study.legend}"
    )
    shown = headed(frame, mean=figures(frame, "mean", 2, cells["marks"]))
    frame = _with_provenance(study, frame).drop(columns="reference")
    return Table("Environments without reference scores", caption, frame, shown)


def _normalized(study: Study) -> Table:
    cells = study.cells.dropna(subset="normalized")
    cells = cells.assign(value=cells["normalized"], digits=0, marks="%" + cells["marks"])
    title = "Table 3: normalized scores by game"
    return _by_game(study, title, f"{study.scoring} {study.normalization}", cells, [])


def _raw(study: Study) -> Table:
    cells = study.cells.assign(value=study.cells["mean"])
    # Small tasks have returns near 1.
    cells["digits"] = [1 if game in study.references else 2 for game in cells["game"]]
    title, caption = "Raw scores by environment", study.scoring
    if study.percents:
        title = "Table 4: raw scores by game"
        caption += f" Random and human scores are from the table `{study.options.reference}`."
    return _by_game(study, title, caption, cells, ["random", "human"])


def _by_game(study: Study, title: str, caption: str, cells: pd.DataFrame, ends: list[str]) -> Table:
    """A row for each game and a column for each method, after those `ends` of the reference."""
    cells = cells.assign(text=figures(cells, "value", cells["digits"], cells["marks"]))
    games = [game for game in study.games if game in set(cells["game"])]
    first = study.reference_scores(games)[ends].assign(game=games)[["game", *ends]]

    def pivoted(values: str) -> pd.DataFrame:
        by_label = cells.pivot(index="game", columns="label", values=values)
        return by_label.reindex(index=games, columns=cells["label"].unique())

    provenance = _with_provenance(study, first[[]].assign(label=study.cells["label"][0]))
    frame = pd.concat([first, pivoted("value"), provenance.drop(columns="label")], axis=1)
    known = headed(first, **{end: figures(first, end, 1) for end in ends}).dropna(axis=1, how="all")
    caption = f"{'Means over runs. ' if len(study.runs) else ''}{caption}{study.legend}"
    return Table(title, caption, frame, pd.concat([known, pivoted("text")], axis=1))


def _scores(study: Study) -> Table:
    scores = study.scores.astype({"seed": "Int64"})
    frame = scores[["label", "game", "seed", "raw", "normalized"]]
    failures = scores[["failure"] if study.cells["failed"].any() else []]
    shown = headed(frame.join(failures), normalized=figures(frame, "normalized", 1, "%"))
    caption = f"{study.scoring} {study.normalization}"
    return Table("Every score", caption, _with_provenance(study, frame).join(failures), shown)


def _settings(study: Study) -> Table:
    groups = study.runs[study.runs["changes"] != ""].groupby(["label", "changes"], sort=False)
    frame = groups.agg(games=("game", lambda games: listed(games.unique()))).reset_index()
    caption = "Where each method departs from the defaults, which are the paper's V-DQN."
    return _plain("Settings", caption, frame[["label", "games", "changes"]])


def _runs(study: Study) -> Table:
    runs = study.runs.assign(status=study.runs["state"], agent_steps=study.runs["steps"])
    frame = runs[["label", "game", "seed", "status", "agent_steps", "evaluations", "folder"]]
    return _plain("Runs", "Every run that was used.", frame)


def _left_out(study: Study) -> Table:
    parts = study.runs[["folder", "remarks"]].explode("remarks").dropna().to_numpy()
    frame = pd.DataFrame([*study.left_out, *map(tuple, parts)], columns=["folder", "why"])
    return _plain("Left out", "Runs, files and lines that no result rests on.", frame)


def _plain(title: str, caption: str, frame: pd.DataFrame) -> Table:
    return Table(title, caption, frame, headed(frame))


def _with_provenance(study: Study, frame: pd.DataFrame) -> pd.DataFrame:
    """The paper does not say which evaluation its scores come from."""
    is_published = frame["label"].map(study.methods["role"]) == PUBLISHED
    score_by = is_published.map({True: PUBLISHED, False: study.options.score_by})
    return frame.assign(reference=study.options.reference, score_by=score_by)
