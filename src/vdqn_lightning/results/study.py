"""What a report is about: the methods, the games on which they are compared, and the caveats."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from vdqn_lightning.core.errors import InputError, nearest
from vdqn_lightning.core.games import TABLES, Reference
from vdqn_lightning.results import statistics, verdicts
from vdqn_lightning.results.curves import default_window
from vdqn_lightning.results.discovery import Omission, find_runs
from vdqn_lightning.results.logs import Floats
from vdqn_lightning.results.methods import Method, group_runs, with_distinct_games
from vdqn_lightning.results.published import PUBLISHED_STEPS, published_methods
from vdqn_lightning.results.references import match_references, read_references
from vdqn_lightning.results.runs import RETURN, SCORES, Run
from vdqn_lightning.results.saved import SavedReport, read_saved
from vdqn_lightning.results.statistics import Estimate
from vdqn_lightning.results.verdicts import Verdict
from vdqn_lightning.results.wording import counted, listed, printable

_FEW_GAMES = 10
_REFERENCE_NAMES = {"paper": "the paper's", "noop": "DQN Zoo's no-op"}


@dataclass(frozen=True)
class Options:
    paper: bool = False
    reference: str = "paper"  # A built-in table, or the name of a file.
    score_by: str = "best"
    baseline: str | None = None
    at_steps: int | None = None
    smooth: int | None = None


@dataclass(frozen=True)
class Study:
    options: Options
    methods: list[Method]
    references: dict[str, Reference]  # By the game's name.
    setting_warnings: list[str]
    omissions: list[Omission]
    saved: Path | None  # The folder of the tables that the runs were read from, if they were.

    @cached_property
    def runs(self) -> list[Run]:
        return [run for method in self.methods for runs in method.runs.values() for run in runs]

    @cached_property
    def games(self) -> list[str]:
        """Every environment; those with reference scores come first."""
        games = {game for method in self.methods for game in method.raw}
        return sorted(games, key=lambda game: (game not in self.references, game))

    @cached_property
    def normalized_methods(self) -> list[Method]:
        """The methods that have normalized scores."""
        return [method for method in self.methods if self.games_of(method)]

    @cached_property
    def shared_games(self) -> list[str]:
        return self.games_of(*self.normalized_methods) if self.normalized_methods else []

    def games_of(self, *methods: Method) -> list[str]:
        """The games with reference scores that all of `methods` have played."""
        return [game for game in self.references if all(game in m.raw for m in methods)]

    def summary_games(self, method: Method) -> list[str]:
        return self.shared_games or self.games_of(method)

    def normalized(self, method: Method, games: Sequence[str]) -> list[Floats]:
        return [self.normalize(game, method.raw[game]) for game in games]

    def normalize(self, game: str, raw: Floats) -> Floats:
        return np.asarray(self.references[game].normalize(cast(float, raw)))

    @cached_property
    def summaries(self) -> dict[Method, Estimate]:
        return {
            method: statistics.summarize(self.normalized(method, self.summary_games(method)))
            for method in self.normalized_methods
        }

    @cached_property
    def comparisons(self) -> dict[tuple[Method, Method], Estimate]:
        """Each method against its baseline, on the games that the two share."""
        found = {}
        for method in self.normalized_methods:
            baseline = self.baseline_of(method, self.normalized_methods)
            if baseline and (games := self.games_of(method, baseline)):
                found[method, baseline] = statistics.compare(
                    self.normalized(method, games), self.normalized(baseline, games)
                )
        return found

    def baseline_of(self, method: Method, methods: Sequence[Method]) -> Method | None:
        return verdicts.baseline_of(method, methods, self.options.baseline)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return verdicts.find_verdicts(self.methods, self.games, self.options.baseline)

    @cached_property
    def tested(self) -> int:
        """The number of verdicts that have an interval, and so could be false."""
        return sum(verdict.has_interval for verdict in self.verdicts)

    @cached_property
    def rankings(self) -> dict[tuple[str, str], list[Method]]:
        return verdicts.rank_settings(self.methods)

    @cached_property
    def window(self) -> int:
        """The number of points that curves are smoothed over. The shortest game decides it."""
        longest: dict[str, int] = defaultdict(int)
        for run in self.runs:
            longest[run.game] = max(longest[run.game], len(run.series[RETURN].steps))
        return self.options.smooth or default_window(min(longest.values(), default=0))

    @cached_property
    def atari_games(self) -> set[str]:
        return {run.game for run in self.runs if run.is_atari}

    def score_by(self, method: Method) -> str:
        """The paper does not say which evaluation its scores come from."""
        return "published" if method.is_published else self.options.score_by

    @property
    def scoring(self) -> str:
        """A sentence for captions, on where raw scores come from."""
        if not self.runs:
            return "Scores are the paper's Table 4, one run a game."
        steps = self.options.at_steps
        limit = f", in its first {steps:,} steps" if steps else ""
        return f"A run's score is {SCORES[self.options.score_by][0]}{limit}."

    @property
    def normalization(self) -> str:
        """A sentence for captions, on where percentages come from."""
        source = _REFERENCE_NAMES.get(self.options.reference, f"{self.options.reference}'s")
        return (
            f"Normalized as 100 × (agent − random) / |human − random|, with {source} reference "
            "scores."
        )

    @cached_property
    def warnings(self) -> list[str]:
        found = [*self.setting_warnings, *self._length_warnings(), *self._coverage_warnings()]
        found += self._run_warnings()
        if damaged := [str(run.path) for run in self.runs if run.remarks]:
            found.append(f"Some lines or files could not be used in {listed(damaged, 3)}.")
        return [printable(warning) for warning in found]

    def _run_warnings(self) -> Iterator[str]:
        if diverged := [run for run in self.runs if run.diverged_at is not None]:
            names = (f"{run.name} (at {run.diverged_at:,} steps)" for run in diverged)
            yield f"Q diverged in {counted(len(diverged), 'run')}: {listed(names, 3)}."
        graphed = [run for run in self.runs if run.cuda_graphs]
        if 0 < len(graphed) < len(self.runs):
            yield (
                "Runs with and without trainer.cuda_graphs are pooled or compared, though with "
                "CUDA graphs the priorities lag. The runs with them: "
                f"{listed((run.name for run in graphed), 3)}."
            )
        if self.rankings:
            yield (
                "The score of the setting that ranks first is optimistic, since it was picked for "
                "being high."
            )

    def _length_warnings(self) -> Iterator[str]:
        if short := [run for run in self.runs if run.is_short]:
            names = (f"{run.name} ({run.status}, at {run.steps:,} steps)" for run in short)
            yield (
                f"{counted(len(short), 'unfinished run')} scored on the evaluations so far: "
                f"{listed(names, 3)}. --at_steps N scores every run at one length, and leaves out "
                "those that are shorter."
            )
        lengths: dict[str, set[int]] = defaultdict(set)
        for method in self.methods:
            for game in method.raw:
                planned = [run.planned_steps for run in method.runs.get(game, [])]
                lengths[game].update(planned or [PUBLISHED_STEPS])
        if unequal := [game for game in self.games if len(lengths[game]) > 1]:
            steps = [f"{count:,}" for count in sorted(lengths[unequal[0]])]
            yield (
                f"Methods trained for different lengths are compared on {listed(unequal)} "
                f"({unequal[0]}: {' against '.join(steps)} steps)."
            )

    def _coverage_warnings(self) -> Iterator[str]:
        partial = [g for g in self.games if g in self.references and g not in self.shared_games]
        if partial and self.shared_games:
            yield (
                f"Table 1 leaves out {counted(len(partial), 'game')} that not every method has "
                f"played: {listed(partial)}."
            )
        elif partial:
            yield "No game was played by every method, so the rows of Table 1 are not comparable."
        others = [game for game in self.games if game not in self.references]
        if others and len(self.games) > 1:
            yield (
                f"Left out of normalized results, having no reference scores: {listed(others)}. "
                "--reference FILE.csv can give them."
            )
        for method, summary in self.summaries.items():
            lone = [game for game in self.summary_games(method) if len(method.raw[game]) == 1]
            if lone and summary.resampled == "runs":
                yield f"{method.name} has one run on {listed(lone)}: its intervals are too narrow."
        if few := [
            method.name
            for method, summary in self.summaries.items()
            if summary.resampled == "games" and len(self.summary_games(method)) < _FEW_GAMES
        ]:
            yield (
                f"The intervals of {listed(few)} resample fewer than {_FEW_GAMES} games, for want "
                "of seeds, and are only a rough guide."
            )


def read_study(folders: Sequence[Path], **given: Any) -> Study:
    """`given` are fields of `Options`. Where a report is drawn again, its own are the defaults."""
    table = read_references(given["reference"]) if "reference" in given else None
    runs, omissions, saved_in = find_runs(folders, given.get("at_steps"))
    saved = read_saved(saved_in) if saved_in else SavedReport([], {}, {})
    options = Options(**saved.options | given)
    if options.score_by not in SCORES:
        raise InputError(f"scores.csv in {saved_in} has an unknown score_by: {options.score_by}.")
    if table is None:
        is_built_in = options.reference in TABLES
        table = read_references(options.reference) if is_built_in else saved.references
    for run in saved.runs:
        try:
            runs.append(run.until(given.get("at_steps")))
        except InputError as error:
            omissions.append(Omission(run.name, str(error)))
    if folders and not runs:
        reasons = "".join(f"\n  {printable(f'{what}: {why}')}" for what, why in omissions[:3])
        raise InputError(
            f"No run with an evaluation was found under {listed(map(str, folders), 3)}. "
            f"Name the folder that `vdqn fit` or `vdqn suite` wrote to.{reasons}"
        )
    runs = with_distinct_games(runs, options.paper)
    references = match_references(table, runs, options.reference)
    methods, warnings, repeats = group_runs(runs, references, options.score_by, options.at_steps)
    if options.paper:
        methods += published_methods({run.game for run in runs}, methods)
    names = [method.name for method in methods]
    if options.baseline is not None and options.baseline not in names:
        hint = nearest(options.baseline, names) or f" The methods: {listed(names)}."
        raise InputError(f"--baseline {options.baseline} is not a method of this report.{hint}")
    options = replace(options, reference=Path(options.reference).name)
    return Study(options, methods, references, warnings, repeats + omissions, saved_in)
