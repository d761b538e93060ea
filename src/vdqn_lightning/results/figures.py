"""The figures of a report, by the names of their files."""

import re
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from vdqn_lightning.results import canvas, curves, statistics
from vdqn_lightning.results.canvas import Rendered, Style
from vdqn_lightning.results.methods import Method
from vdqn_lightning.results.runs import EXPLORATION_RATE, RETURN, SIGMA
from vdqn_lightning.results.study import Study
from vdqn_lightning.results.wording import counted

PAPER_BAND = (0.01, 0.1)  # The paper chose c so that the exploration rate lies in here.
_LINEAR_PERCENT = 100  # Axes of normalized scores are logarithmic beyond this.
_PAPER_FIGURES = {"V-DQN": 2, "TD-DQN": 3}
_OVER_RUNS = "Lines are means over the runs that reach each frame; shading is their range."

Styles = Mapping[Method, Style]


def draw_figures(study: Study) -> dict[str, Rendered]:
    """In the order of the page. A figure for which there is no data is left out."""
    styles = canvas.line_styles(study.methods)
    normalized = {
        method: style for method, style in styles.items() if method in study.normalized_methods
    }
    with canvas.figure_style():
        pictures = {
            "aggregates": _aggregates(study, normalized),
            "performance_profiles": _profiles(study, normalized),
            **_improvements(study, normalized),
            "fig4_normalized_curves": _normalized_curves(study, normalized),
            "fig8_training_curves": _by_game(
                study,
                styles,
                RETURN,
                "evaluation return",
                "Fig. 8: training curves",
                f"Evaluation returns, smoothed over {curves.WINDOW} evaluations.",
            ),
            "sigma": _by_game(
                study,
                styles,
                SIGMA,
                "mean σ",
                "σ over time",
                f"The mean σ in training, smoothed over {curves.WINDOW} points.",
            ),
            "exploration_rate": _by_game(
                study,
                styles,
                EXPLORATION_RATE,
                "share of actions other than argmax Q",
                "Exploration rate over time",
                f"Smoothed over {curves.WINDOW} points. The grey band is the paper's "
                f"{PAPER_BAND[0]}–{PAPER_BAND[1]}; the axis is logarithmic above {PAPER_BAND[0]}.",
            ),
        }
    return {name: picture for name, picture in pictures.items() if picture}


def _aggregates(study: Study, styles: Styles) -> Rendered | None:
    if not styles:
        return None
    names = [canvas.wrapped(method.name) for method in styles]
    row_height = 0.16 + 0.16 * max(len(name.splitlines()) for name in names)
    figure = Figure(figsize=(10, 1.0 + row_height * len(names)), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    for index, title in enumerate(("Median", "Mean", "Interquartile mean")):
        for row, (method, style) in enumerate(styles.items()):
            value, low, high = (field[index] for field in study.summaries[method][:3])
            panels[index].plot([low, high], [row, row], color=style["color"], linewidth=2.5)
            face = "white" if method.is_published else style["color"]
            panels[index].plot(value, row, "o", color=style["color"], markerfacecolor=face)
        panels[index].set_title(title)
        panels[index].locator_params(axis="x", nbins=4)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    figure.supxlabel(_percent_label(study), fontsize="medium")
    caption = "Table 1, with its 95% intervals. Those over games are wider than those over runs."
    return canvas.render(figure, "Aggregates", caption)


def _profiles(study: Study, styles: Styles) -> Rendered | None:
    if not styles:
        return None
    scores = {method: study.normalized(method, study.summary_games(method)) for method in styles}
    pooled = np.concatenate([runs for games in scores.values() for runs in games])
    ends = np.array([min(0, pooled.min()), max(_LINEAR_PERCENT, pooled.max())])
    spread = np.arcsinh(ends / _LINEAR_PERCENT) + np.array([-0.05, 0.05])
    thresholds = _LINEAR_PERCENT * np.sinh(np.linspace(spread[0], spread[1], 300))
    figure, (axes,) = canvas.panels(
        1, (7, 3.6), styles, _percent_label(study), "share of runs above the score"
    )
    for method, style in styles.items():
        shares = statistics.profile(scores[method], thresholds)
        canvas.line(axes, thresholds, shares.value, style)
        canvas.fill_band(axes, thresholds, shares.low, shares.high, style)
    axes.axvline(100, color="grey", linewidth=0.6)
    axes.set_xscale("symlog", linthresh=_LINEAR_PERCENT)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(xlim=(thresholds[0], thresholds[-1]), ylim=(-0.02, 1.02))
    return canvas.render(
        figure,
        "Performance profiles",
        "On the games of Table 1, with pointwise 95% intervals. The grey line is the human score; "
        "the axis is logarithmic beyond it.",
    )


def _improvements(study: Study, styles: Styles) -> dict[str, Rendered]:
    pictures: dict[str, Rendered] = {}
    for method, baseline in study.comparisons:
        if method not in styles:
            continue
        number = _PAPER_FIGURES.get(method.label) if baseline.label == "DDQN" else None
        slug = "-".join(re.findall(r"[a-z0-9]+", method.name.lower()))[:60]
        name = (f"fig{number}_" if number else "") + f"improvement_{slug}"
        while name in pictures:
            name += "_"
        pictures[name] = canvas.render(
            _gain_bars(study, method, baseline),
            (f"Fig. {number}: " if number else "") + f"{method.name} against {baseline.name}",
            "The difference of the mean normalized scores in each game. The axis is logarithmic "
            "beyond 10 points.",
        )
    return pictures


def _gain_bars(study: Study, method: Method, baseline: Method) -> Figure:
    games = study.games_of(method, baseline)
    pairs = zip(study.normalized(method, games), study.normalized(baseline, games), strict=True)
    by_game = dict(zip(games, (ours.mean() - theirs.mean() for ours, theirs in pairs), strict=True))
    games.sort(key=by_game.__getitem__)
    gains = [by_game[game] for game in games]

    width = max(6, 1.5 + 0.18 * len(games))
    figure = Figure(figsize=(width, 5))
    axes = figure.add_axes((0.9 / width, 0.26, 1 - 1.1 / width, 0.61))
    bars = axes.bar(games, gains, color=[canvas.COLOURS[int(gain < 0)] for gain in gains])
    axes.bar_label(bars, fmt="{:z,.0f}", rotation=90, padding=2, fontsize=7)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set_yscale("symlog", linthresh=10)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.tick_params(axis="x", labelrotation=90, labelsize=8)
    # Ten times the longest bar leaves room for its number.
    axes.set(xlim=(-1, len(games)), ylim=(10 * min(-1, gains[0]), 10 * max(1, gains[-1])))
    axes.set_ylabel(f"gain in points (reference: {study.options.reference})")
    axes.set_title(canvas.wrapped(f"{method.name} − {baseline.name}"))
    return figure


def _normalized_curves(study: Study, styles: Styles) -> Rendered | None:
    lines = {}
    for method in (method for method in styles if not method.is_published):
        games = study.summary_games(method)
        bands = [curves.over_runs([run.series[RETURN] for run in method.runs[g]]) for g in games]
        frames, raw = curves.over_games(bands)
        if len(frames):
            lines[method] = frames, np.array(list(map(study.normalize, games, raw)))
    if not lines:
        return None
    figure, (mean, median) = canvas.panels(
        2, (4.8, 3.4), {method: styles[method] for method in lines}, "frames", _percent_label(study)
    )
    for method, (frames, percents) in lines.items():
        canvas.line(mean, frames, percents.mean(axis=0), styles[method])
        canvas.line(median, frames, np.median(percents, axis=0), styles[method])
    canvas.finish_panel(mean, "(a) Mean")
    canvas.finish_panel(median, "(b) Median")
    shared = len(study.shared_games)
    return canvas.render(
        figure,
        "Fig. 4: normalized training curves",
        f"Over {counted(shared, 'game') if shared else 'the games of each method'}, smoothed over "
        f"{curves.WINDOW} evaluations. A line ends where the first of its games does.",
    )


def _by_game(
    study: Study, styles: Styles, key: str, ylabel: str, title: str, caption: str
) -> Rendered | None:
    bands: dict[str, dict[Method, curves.Band]] = {}
    for game in study.games:
        for method in styles:
            logged = [run.series[key] for run in method.runs.get(game, []) if key in run.series]
            if logged := [series for series in logged if len(series.frames)]:
                bands.setdefault(game, {})[method] = curves.over_runs(logged)
    if not bands:
        return None
    shown = {m: style for m, style in styles.items() if any(m in found for found in bands.values())}
    size = (2.5, 1.8) if len(bands) > 6 else (3.6, 3.0)
    figure, panels = canvas.panels(len(bands), size, shown, "frames", ylabel)
    for axes, (game, found) in zip(panels, bands.items(), strict=True):
        for method, band in found.items():
            canvas.line(axes, band.frames, band.mean, styles[method])
            canvas.fill_band(axes, band.frames, band.low, band.high, styles[method])
        canvas.finish_panel(axes, game)
        if key == EXPLORATION_RATE:
            axes.axhspan(*PAPER_BAND, color="0.88", linewidth=0, zorder=0)
            axes.set_yscale("symlog", linthresh=PAPER_BAND[0], linscale=0.5)
            axes.set_ylim(-0.001, 1.2)
            axes.set_yticks([0, *PAPER_BAND, 1], [f"{rate:g}" for rate in (0, *PAPER_BAND, 1)])
            axes.yaxis.set_minor_locator(NullLocator())
    return canvas.render(figure, title, f"{caption} {_OVER_RUNS}")


def _percent_label(study: Study) -> str:
    return f"normalized score, % (reference: {study.options.reference})"
