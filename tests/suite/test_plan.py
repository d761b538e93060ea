import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from vdqn_lightning import InputError, load_config
from vdqn_lightning.config.presets import presets_folder
from vdqn_lightning.config.scalars import Plain
from vdqn_lightning.config.section import keys
from vdqn_lightning.core.games import read_table
from vdqn_lightning.suite.config import SuiteConfig
from vdqn_lightning.suite.plan import load_suite

METHODS = "methods: {a: vdqn_atari}\n"
GAMES = "games: [Pong]\n"
VALID = GAMES + METHODS


@pytest.fixture
def load(tmp_path):
    def read(text, flags=None, encoding="utf-8"):
        (tmp_path / "suite.yaml").write_bytes(text.encode(encoding))
        plain = {key: Plain(value) for key, value in (flags or {}).items()}
        return load_suite([tmp_path / "suite.yaml"], plain)

    return read


@pytest.mark.slow
def test_the_paper_suite_is_each_preset_on_each_published_game():
    runs = load_suite(["paper"]).runs
    presets = {"V-DQN": "vdqn_atari", "TD-DQN": "tddqn_atari", "DDQN": "ddqn_atari"}
    wanted = [(row["game"], label) for row in read_table("paper") for label in presets]
    assert [(run.config.env.id, run.config.label) for run in runs] == wanted
    assert len(runs) == 165
    for run in runs[-3:]:
        alone = load_config(presets[run.config.label], overrides={"env.id": "Zaxxon"})
        assert {**run.config.to_dict(), "run": None} == {**alone.to_dict(), "run": None}


def test_the_range_of_c_is_on_the_five_games_of_the_subset():
    subset, weights = load_suite(["atari5"]).runs, load_suite(["atari5_c"]).runs
    games = {run.game for run in subset}
    assert len(games) == 5
    assert {run.game for run in weights} == games < {row["game"] for row in read_table("paper")}
    assert all(run.config.label == f"V-DQN c={run.config.explore.c:g}" for run in weights)
    assert len(weights) == 25


@pytest.mark.slow
def test_each_shipped_suite_has_a_root_of_its_own():
    names = [path.stem for path in (presets_folder() / "suites").glob("*.yaml")]
    assert len({load_suite([name]).root for name in names}) == len(names) >= 4


def test_each_layer_beats_those_before_it(load, tmp_path):
    keys = [f"env.kwargs.from{number}" for number in range(6)]

    def layer(number):
        return ", ".join(f"{key}: {number}" for key in keys[number:])

    (tmp_path / "method.yaml").write_text(f"{{{layer(0)}}}")
    (tmp_path / "game.yaml").write_text(f"{{{layer(1)}}}")
    text = f"""{{{layer(2)},
        games: [{{env.id: Sea-v0, presets: game.yaml, {layer(3)}}}],
        methods: {{a: {{presets: [method.yaml], {layer(4)}}}}}}}"""
    (run,) = load(text, {keys[5]: "5"}).runs
    assert run.config.env.kwargs == {f"from{number}": number for number in range(6)}


def test_an_overlay_given_after_a_suite_applies_to_every_run():
    runs = load_suite(["atari5", "short", "sticky"]).runs
    found = {(run.config.train.total_steps, run.config.env.atari.sticky_prob) for run in runs}
    assert found == {(500_000, 0.25)}


SEAS = """
games:
  - CartPole-v1
  - {name: deep10, env: {id: vdqn/DeepSea-v0, kwargs: {size: 10}}, train.total_steps: 60K}
methods:
  V-DQN: [vdqn_atari, short]
  c=0.5: {explore.c: 0.5}
seeds: [3, 1]
"""


def test_runs_go_seed_by_seed_and_a_game_keeps_its_own_settings(load):
    runs = load(SEAS).runs
    pairs = ["cartpole-v1-v-dqn", "cartpole-v1-c=0.5", "deep10-v-dqn", "deep10-c=0.5"]
    assert [run.name for run in runs] == [f"{p}-seed{seed}" for seed in (3, 1) for p in pairs]
    assert [run.config.seed for run in runs] == [3] * 4 + [1] * 4
    assert [run.config.train.total_steps for run in runs[:4]] == [5e5, 5e7, 6e4, 6e4]
    assert [run.config.env.kwargs for run in runs[1:3]] == [{}, {"size": 10}]


def test_flags_choose_among_the_files_games_and_methods(load):
    runs = load(SEAS, {"games": "deep10,Pong", "methods": "c=0.5", "seeds": "7"}).runs
    assert [(run.name, run.config.env.kwargs, run.config.explore.c) for run in runs] == [
        ("deep10-c=0.5-seed7", {"size": 10}, 0.5),
        ("pong-c=0.5-seed7", {}, 0.5),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_encoding_and_line_ends_change_nothing(load, encoding):
    saved = load(SEAS.replace("\n", "\r\n"), encoding=encoding).runs
    assert [run.config for run in saved] == [run.config for run in load(SEAS).runs]


@pytest.mark.parametrize(
    "label", ["../../up", "/abs", "$(id); `id` *", "-rf", "%j", "None", "1e3", "★", "σ" * 300]
)
def test_a_label_is_kept_and_names_one_plain_folder(load, root, label):
    text = f"games: [{{env.id: Pong, name: '{label}'}}]\nmethods: {{'{label}': {{}}}}"
    (run,) = load(text, {"run.root": str(root)}).runs
    assert run.config.label == run.game == label
    assert run.folder.path.parent == root
    assert run.name[0].isalnum()
    assert run.name.replace("-", "").isalnum()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (METHODS, "no games"),
        (GAMES, "no methods"),
        (VALID + "seed: 1", "seed cannot be set here"),
        (VALID + "tune: {explore.c: [1]}", "tune is not a key"),
        (VALID + "seeds: []", "at least one seed"),
        (VALID + "seeds: [1, 1.0]", "suite.yaml: seeds holds a seed twice"),
        (VALID + "paralel: 2", "Did you mean parallel"),
        (VALID + "parallel: 0", "parallel must be at least 1"),
        (VALID + "env.id: Pong", "env.id cannot be set here"),
        (VALID + "optim.lr: fast", "optim.lr must be"),
        (VALID + "trainer.devices: 2", "one device"),
        (VALID + "run.root: 100%j", "cannot hold %"),
        (METHODS + f"games: {list(range(101))}\nseeds: {list(range(100))}", "the limit is 10,000"),
        (VALID + "run.game: x", "run.game cannot be set here"),
        (VALID + "grid: [1, 2]", "grid must be such as"),
        (VALID + "grid: {explore.c: 1}", "needs a list of values for explore.c"),
        (VALID + "grid: {explore.c: []}", "needs a list of values for explore.c"),
        (VALID + "grid: {explore.cc: [1]}", "Did you mean explore.c"),
        (VALID + "grid: {explore.c: [1, -1]}", "explore.c must be at least 0"),
        (VALID + "grid: {explore.c: [1, 1.0]}", "would share the folder"),
        (VALID + "grid: {seed: [1, 2]}", "seed cannot be set here"),
        (VALID + "grid: {run.root: [a, b]}", "run.root cannot be set here"),
        (VALID + f"grid: {{optim.lr: &a {[1] * 999}, optim.eps: *a, explore.c: *a}}", "limit is"),
        (VALID + "slurm.options: {job-name: x}", "is the suite's to set"),
        (VALID + 'slurm.options: {qos: "a\\nb"}', "must be one line"),
        (VALID + 'slurm.options: {"qos\\nid": a}', "takes long names"),
        (VALID + "slurm.options: [qos]", "must be such as"),
        (METHODS + "games: {Pong: 1}", "games must be a list"),
        (METHODS + "games: [[Pong]]", "game 1: ['Pong'] is not"),
        (METHODS + "games: [Pong, {name: x}]", "game 2: env.id is missing"),
        (METHODS + "games: [Pong, pong]", "would share the folder pong-a-seed0"),
        (METHODS + "games: [{env.id: Pong, run.root: x}]", "run.root cannot be set here"),
        (METHODS + "games: [{env.id: Pong, name: [x]}]", "one line of printable text"),
        (METHODS + "games: [Pong, {env.id: Qbert, train.total_steps: 9}]", "a on Qbert: "),
        (GAMES + "methods: [vdqn_atari]", "must map labels to presets"),
        (GAMES + "methods: {a: vdqn_atar}", "Did you mean vdqn_atari"),
        (GAMES + "methods: {a: {presets: {x: y}}}", "must list presets or files"),
        (GAMES + "methods: {a: {explor.c: 1}}", "method 'a': explor.c is not a key"),
        (GAMES + "methods: {a: {env.id: Qbert}}", "env.id cannot be set here"),
        (GAMES + "methods: {a b: {}, a/b: {}}", "would share the folder"),
        (GAMES + 'methods: {"a\\nb": {}}', "one line of printable text"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_suite_is_refused_with_the_cause(suite, tmp_path, monkeypatch, text, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "suite.yaml").write_text(text)
    assert cause in suite("suite.yaml", code=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["suite.yaml"]


def test_a_misspelt_suite_or_method_is_told_what_there_is(suite):
    assert "Did you mean paper" in suite("papr", code=2).err
    assert "no method 'VDQN', only v-dqn" in suite("paper", "--methods", "VDQN", code=2).err


def test_print_config_shows_what_each_run_gets(suite):
    printed = yaml.safe_load(suite("smoke", "--print_config", "--optim.lr", "0.5").out)
    wanted = load_suite(["smoke"], {"optim.lr": 0.5}).runs
    assert {name: load_config(overrides=tree) for name, tree in printed.items()} == {
        run.name: run.config for run in wanted
    }


@pytest.mark.slow
def test_a_config_error_does_not_wait_for_torch_nor_the_checks_for_lightning():
    script = (
        "import sys; from vdqn_lightning.cli import main\n"
        "print(main(['suite', '--config', 'smoke', '--optim.lr', '0']), 'torch' in sys.modules)\n"
        "code = main(['suite', '--config', 'smoke', '--dry_run'])\n"
        "print(code, {'lightning', 'torch._dynamo', 'wandb'} & sys.modules.keys())"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    first, *_, last = result.stdout.splitlines()
    assert (first, last) == ("2 False", "0 set()")


def test_the_manual_lists_every_key_and_its_examples_load(load):
    docs = Path(__file__).parents[2] / "docs"
    page, table = ((docs / n).read_text("utf-8") for n in ("how-to/suites.md", "reference/keys.md"))
    assert [key for key in keys(SuiteConfig) if f"| `{key}` |" not in table] == []
    examples = [part.partition("```")[0] for part in page.split("```yaml")[1:]]
    assert [len(load(example).runs) for example in examples] == [2 * 3 * 3, 60]


def test_a_grid_multiplies_the_methods_and_its_labels_name_the_values(load):
    text = GAMES + "methods: {a: {explore.c: 9}, b: tddqn}\n"
    runs = load(text + "grid: {explore: {c: [1e-1, 0.3]}, env.kwargs.mode: [0, 1]}").runs
    assert [(r.config.label, r.config.explore.c, r.config.env.kwargs) for r in runs] == [
        (f"{method} (explore.c={c}, env.kwargs.mode={mode})", c, {"mode": mode})
        for method in "ab"
        for c in (0.1, 0.3)
        for mode in (0, 1)
    ]
    assert [run.config.loss.sigma for run in runs] == ["variance"] * 4 + ["td"] * 4


def test_a_methods_own_grid_joins_the_suites_and_beats_it(load):
    own = "{a: {grid: {explore.c: [1, 2]}}, b: {presets: ddqn, grid: {optim.lr: [0.5]}}}"
    text = GAMES + f"methods: {own}\ngrid: {{optim.lr: [0.1]}}"
    assert [run.config.label for run in load(text).runs] == [
        "a (optim.lr=0.1, explore.c=1.0)",
        "a (optim.lr=0.1, explore.c=2.0)",
        "b (optim.lr=0.5)",
    ]
    with pytest.raises(InputError, match=r"explore\.c is in the grid"):
        load(text, {"explore.c": "1"})


def test_a_flag_replaces_the_grid_but_cannot_make_its_labels_wrong(load):
    text = VALID + "grid: {explore.c: [0.1, 0.3]}"
    runs = load(text, {"grid": "{network.mlp_units: [[8], [8, 8]]}"}).runs
    assert [run.config.network.mlp_units for run in runs] == [(8,), (8, 8)]
    assert [run.config.label for run in load(text, {"grid": "null"}).runs] == ["a"]
    with pytest.raises(InputError, match=r"explore\.c is in the grid"):
        load(text, {"explore.c": "1"})


def test_a_secret_in_a_grid_reaches_neither_a_label_nor_a_folders_name(load):
    runs = load(VALID + "grid: {env.kwargs.url: ['db://me:hunter2@a', 'db://me:hunter2@b']}").runs
    assert [run.config.label for run in runs] == [f"a (env.kwargs.url=no. {n})" for n in (1, 2)]
    assert "hunter2" not in "".join(run.name for run in runs)


def test_a_grid_takes_mappings_with_tuples_as_keys(load):
    runs = load(VALID + "grid: {env.kwargs.walls: [{(1, 2): 3}, {(1, 2): 4}]}").runs
    assert [run.config.env.kwargs["walls"] for run in runs] == [{(1, 2): 3}, {(1, 2): 4}]


def test_long_grid_labels_get_folders_of_their_own(load):
    names = ["train.target_sync_every_steps", "explore.epsilon_decay_steps", "network.hidden_units"]
    grid = ", ".join(f"{name}: [1000, 2000]" for name in names)
    assert len({run.name for run in load(VALID + f"grid: {{{grid}}}").runs}) == 8


def test_a_games_settings_do_not_undo_a_method_overlay(load):
    text = """
    games: [{env.id: vdqn/DeepSea-v0, presets: vdqn_deep_sea, explore.c: 3}]
    methods: {TD: tddqn, DDQN: {presets: ddqn, explore.epsilon_end: 0.2}, Control: control}
    """
    explores = [run.config.explore for run in load(text).runs]
    found = [(explore.c, explore.count_bonus, explore.epsilon_end) for explore in explores]
    assert found == [(3, 1, 0), (0, 0, 0.2), (0, 1, 0)]


def test_only_a_game_with_a_name_of_its_own_passes_it_to_reports(load, root):
    runs = load(SEAS, {"run.root": str(root)}).runs
    assert [run.config.run.game for run in runs[:4]] == [None, None, "deep10", "deep10"]
