"""`vdqn compare --methods` and `--tune`. Most runs are made up, so that their scores are known."""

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
from made_up_runs import peaked, tuning_table, winners, write_run
from presets import METHODS

from vdqn_lightning import load_config
from vdqn_lightning.results import build_report
from vdqn_lightning.results.options import Options
from vdqn_lightning.results.stats.intervals import could_be_chance, difference_interval
from vdqn_lightning.results.stats.verdicts import find_verdicts
from vdqn_lightning.suite import driver
from vdqn_lightning.suite.compare import load_comparison
from vdqn_lightning.suite.search import choose, edges, spread
from vdqn_lightning.suite.trials import plan_trials

pytestmark = pytest.mark.usefixtures("no_pages")

FILES = {
    "a.yaml": "tune: {explore.c: [0.1, 0.2, 0.3]}",
    "b.yaml": "run.label: B\npresets: ddqn\ntune: {explore.epsilon_end: [0.01, 0.02]}",
    "plain.yaml": "loss.n_step: 2",
}
DIVERGED = "RunError: Training diverged."
TUNED = ["--methods", "a.yaml,b.yaml", "--tune", 3, "--seeds", "0,1"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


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
    assert len(dqn) == len(METHODS) - 1
    assert ("SAC" in dqn, "SAC" in sac, "DDQN" in sac) == (False, True, False)


def test_a_rival_does_not_get_the_exponents_that_were_chosen_for_sigma():
    ours, rival = (c.replay for c in configs("vdqn_deep_sea", "vdqn,ddqn").values())
    assert [(replay.alpha, replay.beta_end) for replay in (ours, rival)] == [(1, 0), (0.6, 1)]


@pytest.mark.slow
@pytest.mark.parametrize("task", ["acrobot", "pendulum"])
def test_every_shipped_tune_gives_valid_runs(task):
    comparison = load_comparison([task], {}, "all")
    assert {method.name for method in comparison.methods} - comparison.grids.keys() == {"Control"}
    trials = plan_trials(comparison, 12, Path("out"))
    assert [len(own) for own in trials.values()] == [12 * 3] * len(comparison.grids)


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
    assert [row[:4] for row in tuning_table(out)] == [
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
        return DIVERGED if config.explore.c == 0.3 else peaked(config)

    made_up.score = stopping
    compare(task, *TUNED, code=143)
    assert not (out / "runs").exists()
    compare(task, *TUNED)
    assert len(made_up.configs) == len({config.run.name for config in made_up.configs}) == 22

    # The trials that diverged would now win, and the new game prefers them too.
    made_up.score, made_up.configs = lambda config: config.explore.c, []
    more = ["--seeds", 2, "--games", "CartPole-v1,Acrobot-v1"]
    compare(task, *TUNED[:4], *more)
    assert [config.explore.c for config in made_up.configs] == [0.2, 0] * 2
    assert winners(out) == ["explore.c=0.2", "explore.epsilon_end=0.02"]
    assert "these trials did not choose" in compare(task, *TUNED, "--tune", 4, code=2).err


@pytest.mark.slow
def test_trials_that_fail_run_again_before_any_choice(compare, task, out, made_up):
    made_up.score = lambda config: "OSError: No space" if config.explore.c == 0.2 else 1.0
    assert "no setting is chosen yet" in compare(task, *TUNED, code=1).err
    assert not (out / "runs").exists()
    assert tuning_table(out)[2] == [
        *("a", "explore.c=0.2", "", "False", "3", "3", "OSError: No space", "")
    ]
    assert winners(out) == []

    made_up.score, made_up.configs = peaked, []
    compare(task, *TUNED)
    assert [config.explore.c for config in made_up.configs] == [0.2] * 3 + [0.2, 0] * 2
    assert {row[5] for row in tuning_table(out)[1:]} == {"0"}


@pytest.mark.slow
def test_a_trial_that_fails_twice_counts_as_the_worst_until_it_succeeds(
    compare, task, out, made_up
):
    made_up.score = lambda config: "It is down." if config.explore.c == 0.2 else peaked(config)
    compare(task, *TUNED, code=1)
    compare(task, *TUNED)
    assert winners(out)[0] != "explore.c=0.2"
    assert tuning_table(out)[2][5:7] == ["3", "It is down."]

    made_up.score, made_up.configs = peaked, []
    assert "a has a new winner" in compare(task, *TUNED).err
    assert [config.explore.c for config in made_up.configs] == [0.2] * 5
    assert load_config(out / "runs/cartpole-v1-a-seed1/config.yaml").explore.c == 0.2
    assert len(list(out.glob(".tuning/replaced-*/*-a-seed*"))) == 2


@pytest.mark.slow
def test_a_setting_that_diverges_loses_at_once(compare, task, out, started):
    Path("wild.yaml").write_text("optim.max_grad_norm: null\ntune: {optim.lr: [1e30, 1e-3]}")
    flags = ["--games", "CartPole-v1,CartPole-v0,Acrobot-v1", "--eval.max_episode_steps", 3]
    compare(task, "--methods", "wild.yaml,control", "--tune", 2, "--seeds", 0, *flags)
    diverged = tuning_table(out)[1]
    assert (diverged[3], diverged[5], "diverged" in diverged[6]) == ("False", "6", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("--env.id Acrobot-v1", "on another task"),
        ("--loss.gamma 0.5", "on another task"),
        ("--score_by area", "with --score_by final"),
    ],
)
def test_a_winner_serves_no_other_task_or_score(compare, task, made_up, change, cause):
    compare(task, *TUNED)
    assert cause in compare(task, *TUNED[:4], "--seeds", 5, *change.split(), code=2).err
    assert len(made_up.configs) == 22


@pytest.mark.slow
def test_a_tuning_of_format_3_goes_on_and_its_failed_trials_run_again(compare, task, out, made_up):
    made_up.score = lambda config: "It is down." if config.explore.c == 0.2 else peaked(config)
    compare(task, *TUNED, code=1)
    compare(task, *TUNED)
    notes = out / "runs/.suite/tuning.json"
    older = {
        label: {"trials": c["trials"], "best": c["best"], "rows": [row[:4] for row in c["rows"]]}
        for label, c in json.loads(notes.read_text()).items()
    }
    notes.write_text(json.dumps(older))
    assert "on another task" in compare(task, *TUNED, "--env.id", "Acrobot-v1", code=2).err

    made_up.score, made_up.configs = peaked, []
    compare(task, *TUNED)
    assert [config.method for config in made_up.configs] == ["a"] * 5
    assert winners(out) == ["explore.c=0.2", "explore.epsilon_end=0.02"]


@pytest.mark.slow
def test_a_winner_at_an_edge_of_its_grid_is_named(compare, task, out, made_up):
    said = [line for line in compare(task, *TUNED).err.splitlines() if "edge of" in line]
    edge = "explore.epsilon_end is the highest value tried"
    assert said == [f"The winner of B lies at an edge of the grid tried: {edge}."]
    assert [row[7] for row in tuning_table(out)[1:]] == ["", "", "", "", edge]


def test_an_edge_is_an_end_of_the_numbers_tried_whatever_their_order():
    tried = spread({"c": [2.0, 0.7, 6.0], "b": [1, 0.3], "on": [True, False], "n": [None, 5]}, 24)
    others = {"b": 1, "on": True, "n": 5}
    assert edges(others | {"c": 2.0}, tried) == []
    assert edges(others | {"c": 0.7}, tried) == ["c is the lowest value tried"]


def test_a_flag_fixes_a_key_that_would_be_tuned():
    comparison = load_comparison(["sparse"], {"explore.c": 0.3}, "standard_error,ddqn")
    trials = plan_trials(comparison, 2, Path("out"))["SE-DQN"]
    explores = [trial.run.config.explore for trial in trials]
    assert {(explore.c, explore.count_bonus) for explore in explores} == {(0.3, 1), (0.3, 0.3)}


def test_a_tune_reaches_inside_a_wrapper_and_a_class():
    Path("inside.yaml").write_text("""
        env.train_wrappers: [a:B, {class_path: a:C, init_args: {scale: 1, kept: 2}}]
        optim.optimizer: torch.optim:SGD
        tune:
          env.train_wrappers.1.init_args.scale: [0.5, 5]
          optim: {optimizer: {init_args: {momentum: [0.9, 0]}}}
    """)
    comparison = load_comparison(["cartpole"], {}, "inside.yaml,control")
    trials = plan_trials(comparison, 2, Path("out"))["inside"][::3]
    assert [trial.run.config.env.train_wrappers[1]["init_args"] for trial in trials] == [
        {"scale": scale, "kept": 2} for scale in (0.5, 5)
    ]
    assert [t.run.config.optim.optimizer["init_args"]["momentum"] for t in trials] == [0.9, 0]
    assert trials[0].settings == (
        "env.train_wrappers.1.init_args.scale=0.5, optim.optimizer.init_args.momentum=0.9"
    )


@pytest.mark.slow
def test_untuned_runs_are_not_taken_for_tuned_ones(compare, task, made_up):
    compare(task, "--methods", "a.yaml,b.yaml", "--seeds", 0)
    assert "a already has runs" in compare(task, *TUNED, code=2).err
    assert len(made_up.configs) == 2


@pytest.mark.slow
def test_a_method_whose_trials_all_fail_is_not_compared(compare, task, out, made_up):
    made_up.score = lambda config: DIVERGED if config.loss.sigma == "none" else 1.0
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
        ("tune: {optim.optimizer.init_args.eps: [1]}", "", "has no class to go to"),
        ("env.wrappers: [a:B, a:C]\ntune: {env.wrappers.init_args.k: [1]}", "", "which class"),
        ("loss.sigma: __main__:f", "", "Put it in a module's file"),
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
    trials = plan_trials(comparison, 6, Path("out"))
    labels, seeds = [method.name for method in comparison.methods], comparison.launch.seeds

    @functools.cache
    def scores(label, settings, seed):
        noise = rng.normal(size=studies)
        return (noise > 0).astype(float) if solved_or_not else noise

    def winners_scores(label):
        """`[studies, seeds]`. Each study stands in the place of a label."""
        own = [(trial.settings, trial.run.config.seed) for trial in trials[label]]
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
