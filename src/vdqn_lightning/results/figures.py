"""The figures of a report, by the names of their files."""

import re
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from vdqn_lightning.results import canvas, curves, statistics
from vdqn_lightning.results.canvas import Rendered, Style
from vdqn_lightning.results.methods import Method
from vdqn_lightning.results.runs import EXPLORATION_RATE, PAPER_BAND, RETURN, SIGMA
from vdqn_lightning.results.study import Study
from vdqn_lightning.results.wording import counted

_LINEAR_PERCENT = 100  # Axes of normalized scores are logarithmic beyond this.
_PAPER_FIGURES = {"V-DQN": 2, "TD-DQN": 3}
_BY_GAME = {  # The title, the y axis and the caption.
    RETURN: ("Training curves", "evaluation return", "Evaluation returns."),
    SIGMA: ("σ over time", "mean σ", "The mean σ in training since the point before."),
    EXPLORATION_RATE: (
        "Exploration rate over time",
        "share of actions other than argmax Q",
        f"The grey band is the paper's {PAPER_BAND[0]}–{PAPER_BAND[1]}; the axis is logarithmic "
        f"above {PAPER_BAND[0]}.",
    ),
}
_MAX_LARGE_PANELS = 6
_UNITS = {True: "frames", False: "agent steps"}

Styles = Mapping[Method, Style]


def draw_figures(study: Study) -> dict[str, Rendered]:
    """In the order of the page. A figure for which there is no data is left out."""
    styles = canvas.line_styles(study.methods)
    normalized = {m: style for m, style in styles.items() if m in study.normalized_methods}
    with canvas.figure_style():
        pictures = {
            "fig8_training_curves": _by_game(study, styles, RETURN),
            "fig4_normalized_curves": _normalized_curves(study, normalized),
            "aggregates": _aggregates(study, normalized),
            "performance_profiles": _profiles(study, normalized),
            **_improvements(study, normalized),
            "sigma": _by_game(study, styles, SIGMA),
            "exploration_rate": _by_game(study, styles, EXPLORATION_RATE),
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
        "On the games of Table 1, with pointwise 95% intervals. The grey line is at 100%; "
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
    own = [method for method in styles if not method.is_published]
    in_frames = all(study.atari_games.issuperset(study.summary_games(method)) for method in own)
    lines = {}
    for method in own:
        games = []
        for game in study.summary_games(method):
            logged = [run.series[RETURN] for run in method.runs[game]]
            clock, raw = curves.align(logged, study.window, in_frames)
            games.append(curves.Curves(clock, study.normalize(game, raw)))
        if bands := curves.over_games(games):
            lines[method] = bands
    if not lines:
        return None
    shown = {method: styles[method] for method in lines}
    figure, panels = canvas.panels(2, (4.8, 3.4), shown, _UNITS[in_frames], _percent_label(study))
    for index, title in enumerate(("(a) Mean", "(b) Median")):
        _draw_bands(panels[index], {m: bands[index] for m, bands in lines.items()}, styles)
        canvas.finish_panel(panels[index], title)
    shared = len(study.shared_games)
    return canvas.render(
        figure,
        "Normalized training curves",
        f"Over {counted(shared, 'game') if shared else 'the games of each method'}. A line ends "
        "where the first of its games does, and has a 95% band if every game has two runs or "
        f"more. {_smoothing(study, 'evaluation')}",
    )


def _by_game(study: Study, styles: Styles, key: str) -> Rendered | None:
    games: dict[str, dict[Method, curves.Band]] = {}
    for game in study.games:
        for method in styles:
            logged = [run.series[key] for run in method.runs.get(game, [])]
            if logged := [series for series in logged if len(series.steps)]:
                aligned = curves.align(logged, study.window, game in study.atari_games)
                games.setdefault(game, {})[method] = aligned.band()
    if not games:
        return None
    title, ylabel, caption = _BY_GAME[key]
    shown = {m: style for m, style in styles.items() if any(m in g for g in games.values())}
    units = {_UNITS[game in study.atari_games] for game in games}
    xlabel = units.pop() if len(units) == 1 else "frames on Atari, agent steps elsewhere"

    def draw(size: tuple[float, float], narrow: bool = False) -> Figure:
        figure, panels = canvas.panels(len(games), size, shown, xlabel, ylabel, narrow)
        for axes, (game, bands) in zip(panels, games.items(), strict=True):
            _draw_bands(axes, bands, styles)
            canvas.finish_panel(axes, game)
            if key == EXPLORATION_RATE:
                _show_paper_band(axes)
        return figure

    few = len(games) <= _MAX_LARGE_PANELS
    return canvas.render(
        draw((3.6, 3.0) if few else (2.5, 1.8)),
        title,
        f"{caption} Lines are means over the runs that reach each point, with 95% bands (t "
        f"intervals). {_smoothing(study, 'evaluation' if key == RETURN else 'point')}",
        draw((3.7, 2.6), narrow=True) if few and key == RETURN else None,
    )


def _draw_bands(axes: Axes, bands: Mapping[Method, curves.Band], styles: Styles) -> None:
    for method, band in bands.items():
        canvas.line(axes, band.clock, band.mean, styles[method])
    bottom, top = axes.get_ylim()
    for method, band in bands.items():
        canvas.fill_band(axes, band.clock, band.low, band.high, styles[method])
    # The band of two or three runs can be so wide that showing all of it would flatten the lines.
    margin = (top - bottom) / 2
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, bottom - margin), min(high, top + margin))


def _show_paper_band(axes: Axes) -> None:
    axes.axhspan(*PAPER_BAND, color="0.88", linewidth=0, zorder=0)
    axes.set_yscale("symlog", linthresh=PAPER_BAND[0], linscale=0.5)
    axes.set_ylim(-0.001, 1.2)
    axes.set_yticks([0, *PAPER_BAND, 1], [f"{rate:g}" for rate in (0, *PAPER_BAND, 1)])
    axes.yaxis.set_minor_locator(NullLocator())


def _smoothing(study: Study, noun: str) -> str:
    if study.window == 1:
        return "The curves are not smoothed."
    return f"The curves are smoothed over the last {counted(study.window, noun)}."


def _percent_label(study: Study) -> str:
    return f"normalized score, % (reference: {study.options.reference})"
