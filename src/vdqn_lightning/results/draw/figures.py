"""The figures of a report."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from vdqn_lightning.results.draw.canvas import (
    COLOURS,
    Plot,
    Styles,
    draw_bands,
    line_styles,
    panels,
)
from vdqn_lightning.results.stats import bootstrap, curves
from vdqn_lightning.results.stats.conclusions import PAPER_BAND
from vdqn_lightning.results.stats.study import MAX_DRAWN, Study
from vdqn_lightning.results.stats.verdicts import PUBLISHED

_CURVES = {  # By the column of the points: the title, and the y axis.
    "return_mean": ("Training curves", "evaluation return"),
    "success_rate": ("Success in evaluation", "share of episodes that succeed"),
    "recent_success_rate": ("Success in training", "share of recent episodes that succeed"),
    "distinct_states": ("Coverage", "distinct states seen"),
    "sigma": ("σ over time", "mean σ"),
    "exploration_rate": ("Exploration rate over time", "share of non-greedy actions"),
}
_PAPER_FIGURES = {("V-DQN", "DDQN"): "fig2_", ("TD-DQN", "DDQN"): "fig3_"}
_SMOOTHING = "It is smoothed with a window of {}, and has 95% intervals as bands or as bars."


def plots(study: Study) -> Iterator[Plot]:
    """In the order of the page. A figure for which there is no data is left out."""
    places = study.methods.groupby(study.methods["role"] == PUBLISHED).cumcount()
    styles = line_styles(places.index[places < MAX_DRAWN])
    points = study.points[study.points["label"].isin(list(styles))]
    if len(study.own_verdicts):
        yield _differences(study)
    for column in _CURVES:
        if points[column].notna().any():
            yield _by_game(study, points.dropna(subset=column), column, styles)
    if styles := {label: styles[label] for label in study.percents if label in styles}:
        percent = f"normalized score, % (reference: {study.options.reference})"
        yield from _normalized_curves(study, points.dropna(subset="return_mean"), styles, percent)
        yield _aggregates(study, styles, percent)
        yield _profiles(study, styles, percent)
        yield from _improvements(study, styles, percent)


def _differences(study: Study) -> Plot:
    rows = list(study.own_verdicts["pair"].unique()[: 2 * MAX_DRAWN])
    games: dict[Any, Any] = dict(iter(study.own_verdicts.query("pair in @rows").groupby("game")))
    figure = panels(games, "difference of the mean scores", rows=rows)
    colours = {"better": COLOURS[0], "worse": COLOURS[1], "undecided": "0.45"}
    for axes, own in zip(figure.axes, games.values(), strict=True):
        axes.axvline(0, color="black", linewidth=0.6)
        for v in own.itertuples():
            row, colour = rows.index(v.pair), colours[v.verdict]
            axes.hlines(row, v.low, v.high, colour)
            axes.plot(v.difference, row, "|" if v.verdict == "undecided" else "o", color=colour)
            axes.annotate(v.marks, (v.difference, row), (4, 2), textcoords="offset points")
    caption = (
        "Each line is the 95% interval of a verdict, and the runs rule out any difference beyond "
        "its ends. A blue dot says that the first method is better, an orange one that it is "
        f"worse, and a grey line is undecided.{study.legend}"
    )
    return "differences", "Differences", caption, figure


def _aggregates(study: Study, styles: Styles, percent: str) -> Plot:
    figure = panels(["Median", "Mean", "Interquartile mean"], percent, rows=styles)
    summary = study.summary.set_index("label").loc[list(styles)]
    rows, colours = range(len(styles)), [style["color"] for style in styles.values()]
    for axes, name in zip(figure.axes, bootstrap.AGGREGATES, strict=True):
        axes.hlines(rows, summary[f"{name}_low"], summary[f"{name}_high"], colours)
        axes.scatter(summary[name], rows, color=colours)
    return "aggregates", "Aggregates", "Table 1, with its 95% intervals.", figure


def _profiles(study: Study, styles: Styles, percent: str) -> Plot:
    scores = {label: study.sample(label, study.scope_of(label)) for label in styles}
    pooled = np.arcsinh(np.concatenate([[0, 100], *map(np.concatenate, scores.values())]) / 100)
    thresholds = 100 * np.sinh(np.linspace(pooled.min() - 0.05, pooled.max() + 0.05, 300))
    figure = panels([""], percent, "share of runs above the score", styles)
    (axes,) = figure.axes
    axes.set_xscale("symlog", linthresh=100)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    draw_bands(axes, {k: bootstrap.profile(own, thresholds) for k, own in scores.items()}, styles)
    caption = "On the games of Table 1, with 95% intervals. The axis is logarithmic beyond 100%."
    return "performance_profiles", "Performance profiles", caption, figure


def _improvements(study: Study, styles: Styles, percent: str) -> Iterator[Plot]:
    names = set()
    for (label, baseline), gains in study.gains.items():
        if label not in styles:
            continue
        title = f"{label} against {baseline}"
        words = re.findall(r"[a-z0-9]+", (title if study.options.methods else label).lower())
        number = _PAPER_FIGURES.get(tuple(study.methods["family"][[label, baseline]]), "")
        name = f"{number}improvement_{'-'.join(words)[:60]}"
        while name in names:
            name += "_"
        names.add(name)
        gains = gains.sort_values(ascending=False, kind="stable")
        figure = panels([title], f"gain in {percent}", rows=list(gains.index))
        (axes,) = figure.axes
        axes.barh(range(len(gains)), gains, color=[COLOURS[int(gain < 0)] for gain in gains])
        axes.set_xscale("symlog", linthresh=10)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        yield name, title, "The gain by game. The axis is logarithmic beyond 10 points.", figure


def _normalized_curves(
    study: Study, points: pd.DataFrame, styles: Styles, percent: str
) -> Iterator[Plot]:
    points = points[points["game"].isin(study.shared_games or list(study.references))]
    points = points.assign(percent=study.normalize(points["game"], points["return_mean"]))
    clock, means, medians = _clock(points), {}, {}
    for label, own in points.groupby("label", sort=False):
        games = [curves.band(p, clock, "percent", study.window) for _, p in own.groupby("game")]
        # A game is missing where all the method's runs on it failed.
        is_whole = len(games) == len(study.scope_of(str(label)))
        if is_whole and len(mean := curves.over_games(games, np.mean)):
            means[label], medians[label] = mean, curves.over_games(games, np.median)
    if means:
        figure = _over_time({"Mean": means, "Median": medians}, clock, percent, styles)
        caption = "Over Table 1's games, as far as all go. " + _SMOOTHING.format(study.window)
        yield "fig4_normalized_curves", "Normalized training curves", caption, figure


def _by_game(study: Study, points: pd.DataFrame, column: str, styles: Styles) -> Plot:
    clock, (title, ylabel) = _clock(points), _CURVES[column]
    if column == "return_mean" and study.by_training:
        ylabel = "training return"
    games: dict[Any, dict[Any, pd.DataFrame]] = {}
    for (game, label), own in points.groupby(["game", "label"]):
        games.setdefault(game, {})[label] = curves.band(own, clock, column, study.window)
    figure = _over_time(games, clock, ylabel, styles)
    caption = "A line is the mean of the runs that reach a point. " + _SMOOTHING.format(
        study.window
    )
    if column == "exploration_rate":
        caption += f" The grey band is the paper's {PAPER_BAND[0]}–{PAPER_BAND[1]}."
        for axes in figure.axes:
            axes.axhspan(*PAPER_BAND, color="0.88", linewidth=0, zorder=0)
            axes.set_yscale("symlog", linthresh=PAPER_BAND[0], linscale=0.5)
            axes.set(ylim=(-0.001, 1.2), yticks=[0, *PAPER_BAND, 1])
            axes.yaxis.set_major_formatter("{x:g}")
    return "fig8_training_curves" if column == "return_mean" else column, title, caption, figure


def _clock(points: pd.DataFrame) -> str:
    """Only Atari's points have frames."""
    return "frames" if points["frames"].notna().all() else "agent_steps"


def _over_time(bands: Mapping[Any, Any], clock: str, ylabel: str, styles: Styles) -> Figure:
    """`bands` go by the panel's title, and then by label."""
    styles = {k: style for k, style in styles.items() if any(k in own for own in bands.values())}
    figure = panels(bands, clock.replace("_", " "), ylabel, styles)
    for axes, own in zip(figure.axes, bands.values(), strict=True):
        draw_bands(axes, {label: own[label] for label in styles if label in own}, styles)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure
