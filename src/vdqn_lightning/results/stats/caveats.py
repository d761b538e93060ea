"""A report's warnings: what a reader must know of its runs, and of the games that they cover."""

from collections.abc import Iterator

from vdqn_lightning.results.stats.study import MAX_DRAWN, Study
from vdqn_lightning.results.wording import counted, listed, printable

_FEW_GAMES = 10


def find_warnings(study: Study) -> list[str]:
    found = [*study.notes, *_of_lengths(study), *_of_games(study), *_of_runs(study)]
    return list(dict.fromkeys(map(printable, found)))


def _of_lengths(study: Study) -> Iterator[str]:
    runs = study.runs
    names = runs["name"] + [f" ({r.state}, at {r.steps:,} steps)" for r in runs.itertuples()]
    for failure, own in names[runs["failure"] != ""].groupby(runs["failure"]):
        yield f"A run that {failure} has the worst score seen on its game: {listed(own, 3)}."
    if len(short := names[runs["unfinished"]]):
        yield (
            f"{counted(len(short), 'unfinished run')} scored on the evaluations so far: "
            f"{listed(short, 3)}. --at_steps N scores every run at one length."
        )
    lengths = study.scores.query("planned_steps > 0").groupby("game")["planned_steps"].unique()
    if unequal := [game for game in study.games if len(lengths.get(game, ())) > 1]:
        steps = " against ".join(f"{count:,}" for count in sorted(lengths[unequal[0]]))
        yield (
            f"Methods trained for different lengths are compared on {listed(unequal)} "
            f"({unequal[0]}: {steps} steps)."
        )


def _of_games(study: Study) -> Iterator[str]:
    partial = [g for g in study.games if g in study.references and g not in study.shared_games]
    if partial and study.shared_games:
        yield (
            f"Table 1 leaves out {counted(len(partial), 'game')} that not every method has "
            f"played: {listed(partial)}."
        )
    elif partial:
        yield "No game was played by every method, so the rows of Table 1 are not comparable."
    if (others := [g for g in study.games if g not in study.references]) and len(study.games) > 1:
        yield (
            f"Left out of normalized results, having no reference scores: {listed(others)}. "
            "--reference FILE.csv can give them."
        )
    for label in study.summary.query("resampled == 'runs'")["label"]:
        if lone := [
            game for game in study.scope_of(label) if len(study.percents[label][game]) == 1
        ]:
            yield f"{label} has one run on {listed(lone)}: its intervals are too narrow."
    if len(few := study.summary.query(f"resampled == 'games' and games < {_FEW_GAMES}")["label"]):
        yield (
            f"The intervals of {listed(few)} resample fewer than {_FEW_GAMES} games, for want "
            "of seeds, and are only a rough guide."
        )


def _of_runs(study: Study) -> Iterator[str]:
    runs = study.runs
    if len(diverged := runs.dropna(subset="diverged_at")):
        names = (f"{run.name} (at {run.diverged_at:,.0f} steps)" for run in diverged.itertuples())
        yield f"Q diverged in {counted(len(diverged), 'run')}: {listed(names, 3)}."
    if runs["cuda_graphs"].nunique() > 1:
        yield (
            "Runs with and without trainer.cuda_graphs are pooled or compared, though with CUDA "
            "graphs the priorities lag. The runs with them: "
            f"{listed(runs['name'][runs['cuda_graphs']], 3)}."
        )
    for text, labels in runs.explode("warnings").groupby("warnings", sort=False)["label"]:
        yield f"{counted(len(labels), 'run')} of {listed(labels.unique(), 3)} warned: {text}"
    if len(study.winners):
        yield "The best setting's score is optimistic, since it was picked for being high."
    if damaged := [run.folder for run in runs.itertuples() if run.remarks]:
        yield f"Some lines or files could not be used in {listed(map(str, damaged), 3)}."
    if runs["label"].nunique() > MAX_DRAWN:
        yield f"Figures show the first {MAX_DRAWN} methods; tables show all."
