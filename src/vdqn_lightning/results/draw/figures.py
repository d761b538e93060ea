"""The figures of a report, by the names of their files."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from vdqn_lightning.results.draw import canvas
from vdqn_lightning.results.draw.canvas import COLOURS, Rendered, Styles
from vdqn_lightning.results.stats import bootstrap, curves
from vdqn_lightning.results.stats.conclusions import PAPER_BAND
from vdqn_lightning.results.stats.study import MAX_DRAWN, Study
from vdqn_lightning.results.wording import counted

_CURVES = {  # By the column of the points: the title, the y axis and the caption.
    "return_mean": ("Training curves", "evaluation return", "Evaluation returns."),
    "sigma": ("σ over time", "mean σ", "The mean σ in training since the point before."),
    "exploration_rate": (
        "Exploration rate over time",
        "share of actions other than argmax Q",
        f"The grey band is the paper's {PAPER_BAND[0]}–{PAPER_BAND[1]}; the axis is logarithmic "
        f"above {PAPER_BAND[0]}.",
    ),
}
_VERDICT_COLOURS = {"better": COLOURS[0], "worse": COLOURS[1], "undecided": "0.45"}
_PAPER_FIGURES = {"V-DQN": 2, "TD-DQN": 3}
_LINEAR_PERCENT = 100  # Axes of normalized scores are logarithmic beyond this.


def draw_figures(study: Study) -> dict[str, Rendered]:
    """In the order of the page. A figure for which there is no data is left out."""
    styles = canvas.line_styles(study.methods)
    with canvas.figure_style():
        by_game = {column: _by_game(study, styles, column) for column in _CURVES}
        pictures = {"differences": _differences(study)}
        pictures["fig8_training_curves"] = by_game.pop("return_mean")
        if normalized := {label: styles[label] for label in study.percents if label in styles}:
            percent = f"normalized score, % (reference: {study.options.reference})"
            pictures["fig4_normalized_curves"] = _normalized_curves(study, normalized, percent)
            pictures["aggregates"] = _aggregates(study, normalized, percent)
            pictures["performance_profiles"] = _profiles(study, normalized, percent)
            pictures |= _improvements(study, normalized)
    return {name: picture for name, picture in (pictures | by_game).items() if picture}


def _differences(study: Study) -> Rendered | None:
    verdicts = study.own_verdicts
    verdicts = verdicts[verdicts.groupby("pair", sort=False).ngroup() < 2 * MAX_DRAWN]
    if verdicts.empty:
        return None
    rows = list(verdicts["pair"].unique())
    games: dict[Any, Any] = dict(iter(verdicts.groupby("game", sort=False)))

    def draw(width: float, narrow: bool = False) -> Figure:
        labels = "difference of the mean scores", ""
        figure, panels = canvas.panels(games, (width, 0.6), labels, rows=rows, narrow=narrow)
        for axes, own in zip(panels, games.values(), strict=True):
            axes.axvline(0, color="black", linewidth=0.6)
            axes.ticklabel_format(axis="x", scilimits=(-3, 3))
            for v in own.itertuples():
                row, colour = rows.index(v.pair), _VERDICT_COLOURS[v.verdict]
                _interval(axes, row, v.difference, v.low, v.high, colour, v.verdict != "undecided")
                axes.annotate(v.marks, (v.difference, row), (4, 2), textcoords="offset points")
        return figure

    caption = (
        "Each line is the 95% interval of a verdict, and the runs rule out any difference beyond "
        "its ends. A filled blue dot says that the first method is better, a filled orange one "
        f"that it is worse, and an open one is undecided.{study.legend}"
    )
    narrow = draw(2.2, narrow=True) if len(games) <= canvas.FEW_PANELS else None
    return canvas.render(draw(max(2, 4.5 / len(games))), "Differences", caption, narrow)


def _aggregates(study: Study, styles: Styles, xlabel: str) -> Rendered:
    titles = ["Median", "Mean", "Interquartile mean"]
    figure, panels = canvas.panels(titles, (2.8, 0.7), (xlabel, ""), rows=list(styles))
    summary, own = study.summary.set_index("label"), set(study.runs["label"])
    for axes, name in zip(panels, bootstrap.AGGREGATES, strict=True):
        for row, (label, style) in enumerate(styles.items()):
            value, low, high = (summary[name + end][label] for end in ("", "_low", "_high"))
            _interval(axes, row, value, low, high, style["color"], label in own)
    caption = "Table 1, with its 95% intervals. Those over games are wider than those over runs."
    return canvas.render(figure, "Aggregates", caption)


def _interval(
    axes: Axes, row: int, value: float, low: float, high: float, colour: str, is_filled: bool
) -> None:
    axes.plot([low, high], [row, row], color=colour, linewidth=2)
    axes.plot(value, row, "o", color=colour, markerfacecolor=colour if is_filled else "white")


def _profiles(study: Study, styles: Styles, xlabel: str) -> Rendered:
    scores = {label: study.sample(label, study.scope_of(label)) for label in styles}
    pooled = np.concatenate([[0, _LINEAR_PERCENT], *map(np.concatenate, scores.values())])
    low, high = np.arcsinh(np.array([pooled.min(), pooled.max()]) / _LINEAR_PERCENT)
    thresholds = _LINEAR_PERCENT * np.sinh(np.linspace(low - 0.05, high + 0.05, 300))
    shares = {label: bootstrap.profile(own, thresholds)[:3] for label, own in scores.items()}
    bands = {k: pd.DataFrame(v, ["mean", "low", "high"], thresholds).T for k, v in shares.items()}
    labels = xlabel, "share of runs above the score"
    figure, (axes,) = canvas.panels([""], (7, 3.6), labels, styles)
    canvas.draw_bands(axes, bands, styles)
    axes.axvline(100, color="grey", linewidth=0.6)
    axes.set_xscale("symlog", linthresh=_LINEAR_PERCENT)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlim=(thresholds[0], thresholds[-1]), ylim=(-0.02, 1.02))
    caption = (
        "On the games of Table 1, with pointwise 95% intervals. The grey line is at 100%; "
        "the axis is logarithmic beyond it."
    )
    return canvas.render(figure, "Performance profiles", caption)


def _improvements(study: Study, styles: Styles) -> dict[str, Rendered]:
    pictures: dict[str, Rendered] = {}
    family = study.methods["family"]
    for (label, baseline), gains in study.gains.items():
        if label not in styles:
            continue
        number = _PAPER_FIGURES.get(family[label]) if family[baseline] == "DDQN" else None
        title = f"{label} against {baseline}"
        words = re.findall(r"[a-z0-9]+", (title if study.options.methods else label).lower())
        name = (f"fig{number}_" if number else "") + f"improvement_{'-'.join(words)[:60]}"
        while name in pictures:
            name += "_"
        size = max(5.7, 1.2 + 0.18 * len(gains)), 4.5
        labels = "", f"gain in points (reference: {study.options.reference})"
        figure, (axes,) = canvas.panels([f"{label} − {baseline}"], size, labels)
        gains = gains.sort_values(kind="stable")
        bars = axes.bar(gains.index, gains, color=[COLOURS[int(gain < 0)] for gain in gains])
        axes.bar_label(bars, fmt="{:z,.0f}", rotation=90, padding=2, fontsize=7)
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set_yscale("symlog", linthresh=10)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.tick_params(axis="x", labelrotation=90, labelsize=8)
        # Ten times the longest bar leaves room for its number.
        axes.set(xlim=(-1, len(gains)), ylim=(10 * min(-1, *gains), 10 * max(1, *gains)))
        caption = (
            "The difference of the mean normalized scores in each game. The axis is logarithmic "
            "beyond 10 points."
        )
        pictures[name] = canvas.render(
            figure, f"Fig. {number}: {title}" if number else title, caption
        )
    return pictures


def _normalized_curves(study: Study, styles: Styles, ylabel: str) -> Rendered | None:
    points = study.points[study.points["label"].isin(list(styles))].dropna(subset="return_mean")
    points = points[points["game"].isin(study.shared_games or list(study.references))]
    points = points.assign(percent=study.normalize(points["game"], points["return_mean"]))
    clock = "frames" if study.atari_games.issuperset(points["game"]) else "agent_steps"
    means, medians = {}, {}
    for label, own in points.groupby("label", sort=False):
        games = [
            curves.band(game, clock, "percent", study.window) for _, game in own.groupby("game")
        ]
        if len(games) == len(study.scope_of(str(label))):  # Else all its runs on a game failed.
            means[str(label)] = curves.over_games(games, np.mean)
            medians[str(label)] = curves.over_games(games, np.median)
    if not (shown := {k: style for k, style in styles.items() if len(means.get(k, ()))}):
        return None
    labels = clock.replace("_", " "), ylabel
    figure, panels = canvas.panels(["(a) Mean", "(b) Median"], (4.8, 3.4), labels, shown)
    for axes, bands in zip(panels, (means, medians), strict=True):
        _over_time(axes, bands, shown)
    shared = len(study.shared_games)
    caption = (
        f"Over {counted(shared, 'game') if shared else 'the games of each method'}. A line ends "
        "where the first of its games does, and has a 95% interval if every game has two runs or "
        f"more. {_smoothing(study, 'evaluation')}"
    )
    return canvas.render(figure, "Normalized training curves", caption)


def _by_game(study: Study, styles: Styles, column: str) -> Rendered | None:
    points = study.points[study.points["label"].isin(list(styles))].dropna(subset=column)
    if points.empty:
        return None
    games: dict[str, dict[str, pd.DataFrame]] = {game: {} for game in study.games}
    for (game, label), own in points.groupby(["game", "label"]):
        clock = "frames" if game in study.atari_games else "agent_steps"
        games[str(game)][str(label)] = curves.band(own, clock, column, study.window)
    games = {game: bands for game, bands in games.items() if bands}
    shown = {k: style for k, style in styles.items() if any(k in own for own in games.values())}
    title, ylabel, caption = _CURVES[column]
    units = {"frames" if game in study.atari_games else "agent steps" for game in games}
    xlabel = units.pop() if len(units) == 1 else "frames on Atari, agent steps elsewhere"

    def draw(size: tuple[float, float], narrow: bool = False) -> Figure:
        figure, panels = canvas.panels(games, size, (xlabel, ylabel), shown, narrow=narrow)
        for axes, bands in zip(panels, games.values(), strict=True):
            _over_time(axes, bands, shown)
            if column == "exploration_rate":
                axes.axhspan(*PAPER_BAND, color="0.88", linewidth=0, zorder=0)
                axes.set_yscale("symlog", linthresh=PAPER_BAND[0], linscale=0.5)
                axes.set(ylim=(-0.001, 1.2), yticks=[0, *PAPER_BAND, 1])
                axes.yaxis.set(minor_locator=NullLocator(), major_formatter="{x:g}")
        return figure

    few, is_return = len(games) <= canvas.FEW_PANELS, column == "return_mean"
    caption += (
        " Lines are means over the runs that reach each point, with 95% t intervals as bands or, "
        f"among many, as bars. {_smoothing(study, 'evaluation' if is_return else 'point')}"
    )
    narrow = draw((3.7, 2.6), narrow=True) if few and is_return else None
    size = (max(3.6, 0.48 * min(len(shown), 10)), 3.0) if few else (2.5, 1.8)
    return canvas.render(draw(size), title, caption, narrow)


def _over_time(axes: Axes, bands: Mapping[str, pd.DataFrame], styles: Styles) -> None:
    canvas.draw_bands(axes, {label: bands[label] for label in styles if label in bands}, styles)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _smoothing(study: Study, noun: str) -> str:
    if study.window == 1:
        return "The curves are not smoothed."
    return f"The curves are smoothed over the last {counted(study.window, noun)}."
