"""`vdqn compare --methods` and `--tune`. Most runs are made up, so that their scores are known."""

import csv
import functools
import json
import pickle
import signal
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from vdqn_lightning import load_config
from vdqn_lightning.config.overlays import METHOD_OVERLAYS
from vdqn_lightning.results import build_report
from vdqn_lightning.results.options import Options
from vdqn_lightning.results.stats.intervals import could_be_chance, difference_interval
from vdqn_lightning.results.stats.verdicts import find_verdicts
from vdqn_lightning.runs.stored import folder_for
from vdqn_lightning.suite import driver
from vdqn_lightning.suite.compare import load_comparison
from vdqn_lightning.suite.tuning import Tuning, choose, spread

pytestmark = pytest.mark.usefixtures("no_pages")

FILES = {
    "a.yaml": "tune: {explore.c: [0.1, 0.2, 0.3]}",
    "b.yaml": "run.label: B\npresets: ddqn\ntune: {explore.epsilon_end: [0.01, 0.02]}",
    "plain.yaml": "loss.n_step: 2",
}
TUNED = ["--methods", "a.yaml,b.yaml", "--tune", 3, "--seeds", "0,1"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def peaked(config):
    """Best at c = 0.2 for a, and at the larger ε for B."""
    if config.loss.sigma == "none":
        return 100 * config.explore.epsilon_end
    return 10 - 10 * abs(config.explore.c - 0.2)


def write_run(config, score):
    """A score of None is a failure."""
    folder, steps = folder_for(config), config.train.total_steps * (score is not None)
    folder.path.mkdir(exist_ok=True)
    folder.config.write_text(config.to_yaml())
    folder.update_record(status="finished" if steps else "failed", agent_steps=steps)
    if steps:
        folder.evaluations.write_text(json.dumps({"agent_steps": steps, "return_mean": score}))


@pytest.fixture
def made_up(monkeypatch):
    """`score` gives each run's result from its config, and `configs` lists those launched."""
    runs = SimpleNamespace(score=peaked, configs=[])

    def start(started):
        for run in started:
            runs.configs.append(run.config)
            write_run(run.config, runs.score(run.config))

    launcher = SimpleNamespace(
        active=dict, room=lambda: 1, start=start, close=lambda: None, poll_seconds=0
    )
    monkeypatch.setattr(driver, "LocalLauncher", lambda *_: launcher)
    return runs


def tuning_table(out):
    with (out / "tuning.csv").open(encoding="utf-8") as file:
        return list(csv.reader(file))


def winners(out):
    return [row[1] for row in tuning_table(out) if row[3] == "True"]


def configs(source, methods):
    runs = load_comparison([source], {"seeds": [0]}, methods).suite(Path("out")).runs
    return {run.config.label: run.config for run in runs}


def test_an_overlay_or_a_file_gives_the_run_that_fit_would():
    found = configs("vdqn_deep_sea", "vdqn_plus, ddqn,plain.yaml,a.yaml")
    assert list(found) == ["V-DQN+", "DDQN", "plain", "a"]
    for config, name in zip(
        found.values(), ("vdqn_plus", "ddqn", "plain.yaml", "a.yaml"), strict=True
    ):
        alone = load_config("vdqn_deep_sea", name)
        assert config.to_dict() | {"run": None} == alone.to_dict() | {"run": None}


def test_a_task_without_sigma_keeps_its_own_epsilon_for_the_baseline():
    Path("own.yaml").write_text("loss.sigma: none\nexplore: {c: 0, epsilon_start: 0.5}")
    ours, baseline = (c.explore for c in configs("own.yaml", "vdqn,ddqn").values())
    assert (ours.c, ours.epsilon_start, baseline.epsilon_start) == (0.1, 0, 0.5)


def test_all_is_each_other_overlay_that_suits_the_algorithm():
    dqn, sac = (list(configs(task, "control,all")) for task in ("cartpole", "pendulum"))
    assert dqn[:2] == ["Control", "V-DQN"]
    assert len(dqn) == len(METHOD_OVERLAYS) - 1
    assert ("SAC" in dqn, "SAC" in sac, "DDQN" in sac) == (False, True, False)


def test_a_rival_does_not_get_the_exponents_that_were_chosen_for_sigma():
    ours, rival = (c.replay for c in configs("vdqn_deep_sea", "vdqn,ddqn").values())
    assert [(replay.alpha, replay.beta_end) for replay in (ours, rival)] == [(1, 0), (0.6, 1)]


@pytest.mark.slow
@pytest.mark.parametrize("task", ["acrobot", "pendulum"])
def test_every_shipped_tune_gives_valid_runs(task):
    comparison = load_comparison([task], {}, "all")
    assert {method.name for method in comparison.methods} - comparison.grids.keys() == {"Control"}
    assert len(Tuning(comparison, 12, Path("out")).trials) == len(comparison.grids) * 12 * 3


def test_the_manuals_method_file_is_a_method():
    page = (Path(__file__).parents[2] / "docs/how-to/compare.md").read_text("utf-8")
    Path("mine.yaml").write_text(page.split("```yaml")[1].partition("```")[0])
    mine = configs("acrobot", "mine.yaml,ddqn")["Mine"]
    assert (mine.explore.count_bonus, mine.loss.n_step) == (0.5, 3)


def test_trials_use_each_value_equally_often():
    grid = {"a": [1, 2, 3], "b": ["x", "y"], "c": [[8], [8, 8], None]}
    points = spread(grid, 6)
    assert points[0] == {"a": 1, "b": "x", "c": [8]}
    for key, values in grid.items():
        assert Counter(str(p[key]) for p in points) == {str(v): 6 // len(values) for v in values}
    assert len({str(point) for point in spread(grid, 99)}) == 18


@pytest.mark.slow
def test_each_method_gets_as_many_trials_and_its_winner_runs_on_other_seeds(
    compare, task, out, made_up
):
    printed = compare(task, *TUNED)
    assert printed.err.startswith("This makes 22 runs: 18 for the trials, and then 4")
    trials, finals = made_up.configs[:18], made_up.configs[18:]
    assert Counter(config.label[0] for config in trials) == {"a": 9, "B": 9}
    assert {config.seed for config in trials}.isdisjoint({0, 1})
    assert [(c.label, c.seed, c.explore.c, c.explore.epsilon_end) for c in finals] == [
        (label, seed, c, epsilon)
        for seed in (0, 1)
        for label, c, epsilon in (("a", 0.2, 0), ("B", 0, 0.02))
    ]
    assert tuning_table(out) == [
        ["label", "settings", "score", "chosen"],
        ["a", "explore.c=0.1", "9.0", "False"],
        ["a", "explore.c=0.2", "10.0", "True"],
        ["a", "explore.c=0.3", "9.0", "False"],
        ["B", "explore.epsilon_end=0.01", "1.0", "False"],
        ["B", "explore.epsilon_end=0.02", "2.0", "True"],
    ]
    scores = build_report(out).tables["scores"].to_pandas()
    assert sorted(scores["seed"]) == [0, 0, 1, 1]


def test_one_setting_serves_all_games_whatever_their_scales():
    """x is a little better on the large scale, y much better on the small."""
    scores = {"x": (1000, 0.0), "y": (900, 1.0), "z": (0, 0.5)}
    rows = [("m", s, game, raw) for s, own in scores.items() for game, raw in enumerate(own)]
    table = choose(pd.DataFrame(rows, columns=["label", "settings", "game", "raw"]))
    assert table["score"].tolist() == pytest.approx([0.5, 0.95, 0.25])
    assert table["chosen"].tolist() == [False, True, False]


@pytest.mark.parametrize("scores", [[9, np.nan, np.nan, 6, 5, 1], [np.nan, 0, 0, 0, 0, 0]])
def test_failing_never_helps_a_setting(scores):
    runs = pd.DataFrame({"label": "m", "settings": list("xxxyyy"), "game": "g", "raw": scores})
    assert choose(runs)["chosen"].tolist() == [False, True]


@pytest.mark.slow
def test_it_goes_on_after_a_stop_and_never_changes_a_choice(compare, task, out, made_up):
    def stopping(config):
        if len(made_up.configs) == 5:
            signal.raise_signal(signal.SIGTERM)
        return None if config.explore.c == 0.3 else peaked(config)

    made_up.score = stopping
    compare(task, *TUNED, code=143)
    assert not (out / "runs").exists()
    compare(task, *TUNED)
    assert len(made_up.configs) == len({config.run.name for config in made_up.configs}) == 22

    # The trials that failed would now win, and the new game prefers them too.
    made_up.score, made_up.configs = lambda config: config.explore.c, []
    more = ["--seeds", 2, "--games", "CartPole-v1,Acrobot-v1", "--score_by", "area"]
    compare(task, *TUNED[:4], *more)
    assert [config.explore.c for config in made_up.configs] == [0.2, 0] * 2
    assert winners(out) == ["explore.c=0.2", "explore.epsilon_end=0.02"]
    assert "these trials did not choose" in compare(task, *TUNED, "--tune", 4, code=2).err


@pytest.mark.slow
def test_untuned_runs_are_not_taken_for_tuned_ones(compare, task, made_up):
    compare(task, "--methods", "a.yaml,b.yaml", "--seeds", 0)
    assert "a already has runs" in compare(task, *TUNED, code=2).err
    assert len(made_up.configs) == 2


@pytest.mark.slow
def test_a_method_whose_trials_all_fail_is_not_compared(compare, task, out, made_up):
    made_up.score = lambda config: None if config.loss.sigma == "none" else 1.0
    assert "Every trial of B has failed" in compare(task, *TUNED, code=1).err
    assert not (out / "runs").exists()


@pytest.mark.slow
def test_on_slurm_the_winners_are_submitted_once_the_trials_have_ended(
    compare, task, out, cluster, monkeypatch
):
    def play_the_queue(_):
        for job in (cluster / "queue").read_text().split()[::2]:
            (file,) = out.glob(f"*/.suite/{job}_submitted.pkl")
            config = load_config(overrides=pickle.loads(file.read_bytes()).function.settings)
            write_run(config, peaked(config))
        (cluster / "queue").write_text("")

    flags = [*TUNED, "--launcher", "slurm"]
    assert "18 queued" in compare(task, *flags, code=130).out
    monkeypatch.setattr(driver, "time", SimpleNamespace(sleep=play_the_queue))
    assert "4 finished" in compare(task, *flags).out
    assert len(list(cluster.glob("*.sh"))) == 2
    assert load_config(out / "runs/cartpole-v1-a-seed1/config.yaml").explore.c == 0.2


def test_a_dry_run_counts_the_runs_and_names_a_method_that_stays_untuned(compare, task, out):
    printed = compare(task, "--methods", "a.yaml,plain.yaml", "--tune", 2, "--dry_run")
    assert "This makes 26 runs: 6 for the trials, and then 20" in printed.err
    assert "plain has no `tune:`" in printed.err
    assert not out.exists()


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("", "--methods ddqn", "two or more"),
        ("", "--methods ddqn,ddqn", "different labels"),
        ("", "--methods vdqn,contrl", "Did you mean control"),
        ("", "--methods vdqn,sac", "does not fit"),
        ("", "--methods control,plain.yaml --tune 2", "needs a method whose file has `tune:`"),
        ("", "--tune 0", "--tune must be at least 1"),
        ("", "--tune 9999", "the limit is 10,000"),
        ("", "--tune 1 --seeds 1000002", "use the seed 1000002"),
        ("env.id: Pong", "", "method x.yaml: env.id cannot be set here"),
        ("tune: [1]", "", "tune must be such as"),
        ("tune: {explore.c: 1}", "", "tune needs a list of values for explore.c"),
        ("tune: {explore.cc: [1]}", "", "Did you mean explore.c"),
        ("tune: {explore.c: [1, -1]}", "", "explore.c must be at least 0"),
        ("tune: {explore.c: [1, 1.0]}", "", "a value twice"),
        (f"tune: {{optim.lr: &a {[1] * 999}, optim.eps: *a, explore.c: *a}}", "", "the limit is"),
        ("tune: {seed: [1, 2]}", "", "seed cannot be set here"),
        ("loss.sigma: nowhere:f", "", "cannot import nowhere"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_method_is_refused_before_any_trial(compare, task, out, text, flags, cause):
    Path("x.yaml").write_text(text)
    flags = flags or "--methods a.yaml,x.yaml --tune 2"
    assert cause in compare(task, *flags.split(), code=2).err
    assert not out.exists()


def test_a_tuning_csv_of_the_users_is_not_replaced(compare, task, out):
    out.mkdir()
    (out / "tuning.csv").write_text("mine")
    assert "tuning.csv would be replaced" in compare(task, *TUNED, code=2).err


OWN_CODE = """
import numpy as np

def residual(sigma, td_error, bonus, ahead):
    return td_error.clamp(min=0) - sigma

def target(batch, online, target):
    return batch.reward[:, None] + batch.discount[:, None] * target(batch.next_observation).mean(-1)

class Flat:
    def __init__(self, shape, actions): self.actions = actions
    def observe(self, observations, actions): pass
    def __call__(self, observations): return np.ones((len(observations), self.actions))
    def state_dict(self): return {}
    def load_state_dict(self, state): pass
"""


@pytest.mark.slow
def test_a_users_sigma_loss_is_tuned_and_judged_against_a_bonus_and_a_target(
    compare, task, out, started, monkeypatch
):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("own_parts.py").write_text(OWN_CODE)
    Path("loss.yaml").write_text("loss.sigma: own_parts:residual\ntune: {explore.c: [0.3, 1]}")
    Path("bonus.yaml").write_text("explore: {bonus: 'own_parts:Flat', count_bonus: 1}")
    Path("target.yaml").write_text("presets: ddqn\nloss.target: own_parts:target\ntune: null")
    methods = "loss.yaml,bonus.yaml,target.yaml"
    printed = compare(task, "--methods", methods, "--tune", 1, "--seeds", "0,1")
    assert len(started) == 3 + 6
    assert load_config(out / "runs/cartpole-v1-loss-seed0/config.yaml").explore.c == 0.3
    report = build_report(out, methods=["loss", "bonus", "target"])
    pairs = report.tables["verdicts"].to_pandas()[["label", "baseline"]].to_numpy().tolist()
    assert pairs == [["loss", "bonus"], ["loss", "target"]]
    assert printed.out.splitlines()[-len(report.conclusions) :] == report.conclusions


@pytest.mark.slow
@pytest.mark.parametrize("solved_or_not", [False, True])
def test_with_no_true_difference_at_most_one_tuned_comparison_in_20_holds_a_verdict(
    task, solved_or_not
):
    """A score belongs to a method, a setting and a seed, so a seed that is used twice shows."""
    studies, rng = 20_000, np.random.default_rng(0)
    comparison = load_comparison([task], {}, "vdqn,ddqn,control")
    trials = Tuning(comparison, 6, Path("out")).trials
    labels, seeds = [method.name for method in comparison.methods], comparison.launch.seeds

    @functools.cache
    def scores(label, settings, seed):
        noise = rng.normal(size=studies)
        return (noise > 0).astype(float) if solved_or_not else noise

    def winners_scores(label):
        """`[studies, seeds]`. Each study stands in the place of a label."""
        own = [(key[1], run.config.seed) for run, key in trials.items() if key[0] == label]
        runs = [{"settings": s, "game": 0, "raw": scores(label, s, seed)} for s, seed in own]
        table = choose(pd.concat(map(pd.DataFrame, runs)).rename_axis("label").reset_index())
        best = table[table["chosen"]].sort_values("label")["settings"].to_numpy()[:, None]
        return sum(
            (best == s) * np.stack([scores(label, s, n) for n in seeds], 1) for s in set(best.flat)
        )

    raw = [*map(winners_scores, labels[:2]), np.stack([scores("", "", n) for n in seeds], 1)]
    _, low, high = difference_interval(raw[0], np.stack(raw[1:]), comparisons=2)
    decided = (low > 0) | (high < 0)
    # The permutation test can only take a verdict away, and is too slow where no scores repeat.
    by_chance = functools.cache(lambda *pair: could_be_chance(*map(np.array, pair), comparisons=2))
    for other, study in np.argwhere(decided & solved_or_not):
        pair = (tuple(sorted(raw[side][study])) for side in (0, 1 + other))
        decided[other, study] = not by_chance(*pair)
    holds_verdict = decided.any(axis=0)
    assert 0.01 < holds_verdict.mean() <= 0.05

    shared = {"label": labels, "family": labels, "game": "g", "role": "sigma", "runs": len(seeds)}
    for study in [*range(20), *np.flatnonzero((low * high > 0).any(axis=0))[:20]]:
        cells = pd.DataFrame(
            shared | {"raw": [own[study] for own in raw], "failed": 0, "marks": ""}
        )
        verdicts = find_verdicts(
            cells.assign(mean=cells["raw"].map(np.mean)), ["g"], Options(methods=labels)
        )
        # The permutation test can only withhold a verdict.
        is_chance = [could_be_chance(raw[0][study], own[study], 2) for own in raw[1:]]
        is_decided = (low * high > 0)[:, study] & ~np.array(is_chance)
        assert (verdicts["verdict"] != "undecided").tolist() == is_decided.tolist()
        lows = np.where(is_chance, low[:, study].clip(max=0), low[:, study])
        assert verdicts["low"].tolist() == pytest.approx(lows)
