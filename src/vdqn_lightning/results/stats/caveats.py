"""A report's warnings: what a reader must know of its runs, and of the games that they cover."""

from collections.abc import Iterator

from vdqn_lightning.core.wording import counted, listed
from vdqn_lightning.results.stats.study import MAX_DRAWN, Study
from vdqn_lightning.results.stats.verdicts import PUBLISHED


def find_warnings(study: Study) -> Iterator[str]:
    runs, games = study.runs, study.games
    names = runs["name"] + [f" ({r.state}, at {r.steps:,} steps)" for r in runs.itertuples()]
    lengths = study.scores.query("planned_steps > 0").groupby("game")["planned_steps"].unique()
    settings = study.cells[study.cells["role"] != PUBLISHED].groupby(["family", "game"]).size()
    cases = {  # A warning, and all of which it is true.
        **{
            f"A run that {failure} has the worst score seen on its game": own
            for failure, own in names[runs["failure"] != ""].groupby(runs["failure"])
        },
        "Unfinished runs are scored so far, unless --at_steps is given": names[runs["unfinished"]],
        "Q diverged in these runs, which alone changes no score": names[runs["diverged_at"] > 0],
        "Only these runs used CUDA graphs (trainer.cuda_graphs), with which the priorities lag": (
            names[runs["cuda_graphs"]] if runs["cuda_graphs"].nunique() > 1 else []
        ),
        "Methods trained for different lengths are compared": [
            f"{game} ({' against '.join(f'{count:,}' for count in sorted(steps))} steps)"
            for game, steps in lengths[lengths.map(len) > 1].items()
        ],
        "Table 1 leaves out games that not every method has played"
        if study.shared_games
        else "Table 1's rows are not comparable, since none of these games has every method": [
            game for game in games if game in study.references and game not in study.shared_games
        ],
        "Normalized results leave out games without reference scores (see --reference)": [
            game for game in games if game not in study.references and len(games) > 1
        ],
        "The best setting's score is optimistic, so run it again on new seeds": [
            " on ".join(pair) for pair in settings.index[settings > 1]
        ],
        "Some lines or files could not be used": runs["name"][runs["remarks"].map(len) > 0],
        "Figures leave out these methods": runs["label"].unique()[MAX_DRAWN:],
    }
    yield from study.notes
    yield from (f"{text}: {listed(own, 4)}." for text, own in cases.items() if len(own))
    for text, labels in runs.explode("warnings").groupby("warnings", sort=False)["label"]:
        yield f"{counted(len(labels), 'run')} of {listed(labels.unique(), 3)} warned: {text}"
    if study.comparisons and study.options.score_by == "best":
        yield "Verdicts by the best evaluation favour noisy methods, unlike --score_by final."
