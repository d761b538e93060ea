"""The tables of a report, by the names of their files."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from vdqn_lightning.config.schema import Config
from vdqn_lightning.results import published, statistics
from vdqn_lightning.results.methods import Method, learning_settings
from vdqn_lightning.results.runs import RETURN
from vdqn_lightning.results.statistics import AGGREGATES, Estimate
from vdqn_lightning.results.study import Study
from vdqn_lightning.results.table import Cell, Number, Table
from vdqn_lightning.results.wording import counted, listed

_PROVENANCE = ["reference", "score_by"]
_INTERVALS = (
    "In brackets: 95% bootstrap intervals, from resampling the runs within each game, or the games "
    "where most have a single run."
)


def make_tables(study: Study) -> dict[str, Table]:
    """In the order of the page. Some may have no rows."""
    tables = {"summary": _summary(study)}
    if study.options.paper:
        tables["table1_as_printed"] = published.table1_as_printed()
        tables["videopinball"] = published.videopinball()
    return tables | {
        "summary_own_games": _summary_on_own_games(study),
        "comparisons": _comparisons(study),
        "other_environments": _other_environments(study),
        "table3_normalized": _normalized(study),
        "table4_raw": _raw(study),
        "settings": _settings(study),
        "scores": _scores(study),
        "runs": _runs(study),
        "left_out": _left_out(study),
    }


def _summary(study: Study) -> Table:
    shared = len(study.shared_games)
    games = f"the {counted(shared, 'game')} that all have played" if shared else "their own games"
    return _aggregates(
        study, "Table 1: normalized scores", games, study.summaries, study.summary_games
    )


def _summary_on_own_games(study: Study) -> Table:
    estimates = {
        method: statistics.summarize(study.normalized(method, study.games_of(method)))
        for method in study.normalized_methods
        if study.games_of(method) != study.summary_games(method)
    }
    games = "all their own games, so rows may not be comparable"
    return _aggregates(study, "Methods with more games", games, estimates, study.games_of)


def _aggregates(
    study: Study,
    title: str,
    scope: str,
    estimates: Mapping[Method, Estimate],
    games_of: Callable[[Method], list[str]],
) -> Table:
    cells: list[list[Cell]] = []
    for method, estimate in estimates.items():
        games = games_of(method)
        runs = sum(len(method.raw[game]) for game in games)
        numbers = [_number(estimate, index, 1, "%") for index in range(len(AGGREGATES))]
        provenance = _provenance(study, method)
        cells.append([method.name, len(games), runs, *numbers, estimate.resampled, *provenance])
    ends = ["median_low", "median_high", "mean_low", "mean_high", "iqm_low", "iqm_high"]
    return Table(
        title,
        f"Median, mean and interquartile mean of the methods on {scope}. {study.scoring} "
        f"{study.normalization} {_INTERVALS}",
        # With no row to bring the intervals, the file must still have its usual columns.
        [
            "label",
            "games",
            "runs",
            *AGGREGATES,
            *([] if cells else ends),
            "resampled",
            *_PROVENANCE,
        ],
        cells,
        csv_only=2,
    )


def _comparisons(study: Study) -> Table:
    cells: list[list[Cell]] = []
    for (method, baseline), estimate in study.comparisons.items():
        games = study.games_of(method, baseline)
        gains = np.array([method.raw[g].mean() - baseline.raw[g].mean() for g in games])
        record = [len(games), int((gains > 0).sum()), int((gains < 0).sum())]
        numbers = [_number(estimate, 0, 2), *(_number(estimate, index, 1) for index in (1, 2, 3))]
        tail = [estimate.resampled, *_provenance(study, method)]
        cells.append([method.name, baseline.name, *record, *numbers, *tail])
    measures = ["p_improvement", *(f"{name}_gain" for name in AGGREGATES)]
    return Table(
        "Against the baseline",
        "On the games that the two share. p_improvement is the chance that a run beats a run of "
        "the baseline on a random game; gains are in percentage points. "
        f"{study.scoring} {study.normalization} {_INTERVALS}",
        ["label", "baseline", "games", "wins", "losses", *measures, "resampled", *_PROVENANCE],
        cells,
        csv_only=2,
    )


def _other_environments(study: Study) -> Table:
    cells: list[list[Cell]] = []
    for game in (game for game in study.games if game not in study.references):
        methods = [method for method in study.methods if game in method.raw]
        for method in methods:
            scores = [method.raw[game]]
            mean = _number(statistics.summarize(scores), AGGREGATES.index("mean"), 2)
            against: list[Cell] = [None, None]
            if baseline := study.baseline_of(method, methods):
                chance = _number(statistics.compare(scores, [baseline.raw[game]]), 0, 2)
                against = [baseline.name, chance]
            runs = len(method.raw[game])
            cells.append([game, method.name, runs, mean, *against, study.score_by(method)])
    return Table(
        "Environments without reference scores",
        f"Raw scores. {study.scoring} In brackets: 95% bootstrap intervals over the runs.",
        ["game", "label", "runs", "mean", "baseline", "p_improvement", "score_by"],
        cells,
        csv_only=1,
    )


def _normalized(study: Study) -> Table:
    def row(game: str) -> list[Cell]:
        return [
            Number(study.normalize(game, m.raw[game]).mean(), 0, "%" + _mark(m, game))
            if game in m.raw
            else None
            for m in study.normalized_methods
        ]

    return _by_game(
        study,
        "Table 3: normalized scores by game",
        f"{study.scoring} {study.normalization}",
        [method.name for method in study.normalized_methods],
        {game: row(game) for game in study.games if game in study.references},
    )


def _raw(study: Study) -> Table:
    def row(game: str) -> list[Cell]:
        reference = study.references.get(game)
        digits = 1 if reference else 2  # small tasks have returns near 1
        means = [
            Number(m.raw[game].mean(), digits, _mark(m, game)) if game in m.raw else None
            for m in study.methods
        ]
        return [*map(Number, reference), *means] if reference else [None, None, *means]

    return _by_game(
        study,
        "Table 4: raw scores by game",
        f"{study.scoring} Random and human scores are from the table `{study.options.reference}`.",
        ["random", "human", *(method.name for method in study.methods)],
        {game: row(game) for game in study.games},
    )


def _by_game(
    study: Study, title: str, caption: str, header: list[str], rows: Mapping[str, Sequence[Cell]]
) -> Table:
    if study.runs:
        caption = f"Means over runs. {caption}"
    if any(run.is_short for run in study.runs):
        caption += " † includes an unfinished run."
    provenance = _provenance(study, study.methods[0])
    cells: list[list[Cell]] = [[game, *row, *provenance] for game, row in rows.items()]
    return Table(title, caption, ["game", *header, *_PROVENANCE], cells, csv_only=2)


def _scores(study: Study) -> Table:
    cells: list[list[Cell]] = []
    for method in study.methods:
        for game, raw in method.raw.items():
            seeds: list[int | None] = [run.config.seed for run in method.runs.get(game, [])]
            reference = study.references.get(game)
            for seed, score in zip(seeds or [None], raw.tolist(), strict=True):
                percent = Number(reference.normalize(score), 1, "%") if reference else None
                provenance = _provenance(study, method)
                cells.append([method.name, game, seed, Number(score, 2), percent, *provenance])
    return Table(
        "Every score",
        f"{study.scoring} {study.normalization}",
        ["label", "game", "seed", "raw", "normalized", *_PROVENANCE],
        cells,
        csv_only=2,
    )


def _settings(study: Study) -> Table:
    defaults = learning_settings(Config())
    cells: list[list[Cell]] = []
    for method in study.methods:
        games: dict[str, dict[str, None]] = defaultdict(dict)
        for game, runs in method.runs.items():
            for run in runs:
                own = learning_settings(run.config).items()
                changes = ", ".join(
                    f"{key}={text}" for key, text in own if defaults.get(key) != text
                )
                games[changes or "none"][game] = None
        cells += [[method.name, listed(names), changes] for changes, names in games.items()]
    return Table(
        "Settings",
        "Where each method departs from the defaults, which are the paper's V-DQN.",
        ["label", "games", "changes"],
        cells,
    )


def _runs(study: Study) -> Table:
    cells: list[list[Cell]] = []
    for method in study.methods:
        for run in (run for runs in method.runs.values() for run in runs):
            progress: list[Cell] = [run.status, run.steps, len(run.series[RETURN].steps)]
            cells.append([method.name, run.game, run.config.seed, *progress, str(run.path)])
    header = ["label", "game", "seed", "status", "agent_steps", "evaluations", "folder"]
    return Table("Runs", "Every run that was used.", header, cells)


def _left_out(study: Study) -> Table:
    parts = [(str(run.path), remark) for run in study.runs for remark in run.remarks]
    return Table(
        "Left out",
        "Runs, files and lines that no result rests on.",
        ["folder", "why"],
        [[what, why] for what, why in (*study.omissions, *parts)],
    )


def _number(estimate: Estimate, index: int, digits: int, suffix: str = "") -> Number:
    interval = (estimate.low[index], estimate.high[index])
    return Number(estimate.value[index], digits, suffix, interval)


def _mark(method: Method, game: str) -> str:
    return "†" if any(run.is_short for run in method.runs.get(game, [])) else ""


def _provenance(study: Study, method: Method) -> list[str]:
    return [study.options.reference, study.score_by(method)]
