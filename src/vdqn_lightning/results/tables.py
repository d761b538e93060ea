"""The tables of a report, by the names of their files."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from vdqn_lightning.config.schema import Config
from vdqn_lightning.results import published, statistics
from vdqn_lightning.results.intervals import mean_interval
from vdqn_lightning.results.methods import Method, learning_settings
from vdqn_lightning.results.runs import RETURN, Run
from vdqn_lightning.results.saved import curves_table
from vdqn_lightning.results.statistics import AGGREGATES, Estimate
from vdqn_lightning.results.study import Study
from vdqn_lightning.results.table import Cell, Number, Table
from vdqn_lightning.results.wording import counted, decimals, listed

_PROVENANCE = ["reference", "score_by"]
_MARKS: dict[str, tuple[str, Callable[[Run], bool]]] = {
    "†": ("an unfinished run", lambda run: run.is_short),
    "‡": ("a run whose Q diverged", lambda run: run.diverged_at is not None),
}
_INTERVALS = (
    "In brackets: 95% bootstrap intervals, from resampling the runs within each game, or the games "
    "where most have a single run."
)


def make_tables(study: Study) -> dict[str, Table]:
    """In the order of the page. Some may have no rows."""
    tables = {"verdicts": _verdicts(study), "ranking": _ranking(study), "summary": _summary(study)}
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
        "curves": curves_table(study.methods, study.references, vars(study.options)),
        "runs": _runs(study),
        "left_out": _left_out(study),
    }


def _verdicts(study: Study) -> Table:
    cells: list[list[Cell]] = []
    for verdict in study.verdicts:
        game, method, baseline, difference, low, high = verdict
        digits = verdict.decimals
        ends = [Number(end, digits) if verdict.has_interval else None for end in (low, high)]
        marked = Number(difference, digits, _marks(game, method, baseline))
        cells.append([game, method.name, baseline.name, marked, *ends, verdict.word])
    return Table(
        "Verdicts",
        f"Differences of mean raw scores. {study.scoring} The intervals are Welch's, widened to "
        f"hold together at 95% over {counted(study.tested, 'comparison')} and for two-humped "
        f"scores. A verdict needs an interval that leaves out 0.{_legend(study)}",
        ["game", "label", "baseline", "difference", "low", "high", "verdict"],
        cells,
    )


def _ranking(study: Study) -> Table:
    cells: list[list[Cell]] = []
    for (game, _), ranked in study.rankings.items():
        estimates = np.array([mean_interval(method.raw[game]) for method in ranked])
        digits = decimals(*estimates[:, 0])
        for method, (mean, low, high) in zip(ranked, estimates, strict=True):
            rank = 1 + int(np.sum(estimates[:, 0] > mean))
            score = Number(mean, digits, _marks(game, method), (low, high))
            cells.append([game, rank, method.name, len(method.raw[game]), score])
    return Table(
        "Ranking of settings",
        f"The settings of each method by mean raw score. {study.scoring} In brackets: 95% t "
        "intervals. The winner's score is optimistic, since it was picked for being high: run it "
        f"again on new seeds.{_legend(study)}",
        ["game", "rank", "label", "runs", "mean"],
        cells,
    )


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
        "the baseline on a random game; gains are in percentage points. Wins and losses count any "
        "difference, however small, and are not verdicts. "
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
            mean = _number(
                statistics.summarize(scores), AGGREGATES.index("mean"), 2, _marks(game, method)
            )
            against: list[Cell] = [None, None]
            if baseline := study.baseline_of(method, methods):
                chance = _number(statistics.compare(scores, [baseline.raw[game]]), 0, 2)
                against = [baseline.name, chance]
            runs = len(method.raw[game])
            cells.append([game, method.name, runs, mean, *against, study.score_by(method)])
    return Table(
        "Environments without reference scores",
        f"Raw scores. {study.scoring} p_improvement is the chance that a run beats one of the "
        "baseline's. In brackets: 95% bootstrap intervals over the runs, which "
        f"are too narrow with few seeds; go by the verdicts.{_legend(study)}",
        ["game", "label", "runs", "mean", "baseline", "p_improvement", "score_by"],
        cells,
        csv_only=1,
    )


def _normalized(study: Study) -> Table:
    def row(game: str) -> list[Cell]:
        return [
            Number(study.normalize(game, m.raw[game]).mean(), 0, "%" + _marks(game, m))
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
            Number(m.raw[game].mean(), digits, _marks(game, m)) if game in m.raw else None
            for m in study.methods
        ]
        return [*map(Number, reference), *means] if reference else [None, None, *means]

    source = f" Random and human scores are from the table `{study.options.reference}`."
    return _by_game(
        study,
        "Table 4: raw scores by game" if study.references else "Raw scores by environment",
        study.scoring + (source if study.references else ""),
        ["random", "human", *(method.name for method in study.methods)],
        {game: row(game) for game in study.games},
    )


def _by_game(
    study: Study, title: str, caption: str, header: list[str], rows: Mapping[str, Sequence[Cell]]
) -> Table:
    if study.runs:
        caption = f"Means over runs. {caption}"
    caption += _legend(study)
    provenance = _provenance(study, study.methods[0])
    cells: list[list[Cell]] = [[game, *row, *provenance] for game, row in rows.items()]
    return Table(title, caption, ["game", *header, *_PROVENANCE], cells, csv_only=2)


def _scores(study: Study) -> Table:
    cells: list[list[Cell]] = []
    for method in study.methods:
        for game, raw in method.raw.items():
            seeds: list[int | None] = [run.seed for run in method.runs.get(game, [])]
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
            for run in (run for run in runs if run.config):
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
            progress: list[Cell] = [run.state, run.steps, len(run.series[RETURN].steps)]
            cells.append([method.name, run.game, run.seed, *progress, str(run.path)])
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


def _marks(game: str, *methods: Method) -> str:
    runs = [run for method in methods for run in method.runs.get(game, [])]
    return "".join(mark for mark, (_, applies) in _MARKS.items() if any(map(applies, runs)))


def _legend(study: Study) -> str:
    return "".join(
        f" {mark} includes {what}."
        for mark, (what, applies) in _MARKS.items()
        if any(map(applies, study.runs))
    )


def _provenance(study: Study, method: Method) -> list[str]:
    return [study.options.reference, study.score_by(method)]
