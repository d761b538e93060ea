"""All that makes a method stands in its file, and `presets:` works in every file."""

import csv
import hashlib
import json
import shutil
from pathlib import Path

import pytest
from presets import METHODS, OVERLAYS, TASKS

from vdqn_lightning import Config, InputError, load_config
from vdqn_lightning.cli import main
from vdqn_lightning.config.methods import method_labels
from vdqn_lightning.config.presets import presets_folder
from vdqn_lightning.suite.plan import load_suite
from vdqn_lightning.tabular.config import load_tabular_config

# A row for each task and a column for each file over it. A cell holds what `digest` gave in release
# 0.3.0. Empty a cell, or delete its row or column, where a preset changes on purpose.
with (Path(__file__).parent / "configs_of_0_3_0.csv").open() as file:
    RELEASED = {row.pop("task"): row for row in csv.DictReader(file)}
DEPARTURES = {  # V-DQN+ needs DQN.
    ("pendulum", "vdqn_plus"): "refused",
    ("mountain_car_continuous", "vdqn_plus"): "refused",
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(*sources):
    try:
        return load_config(sources)
    except InputError:
        return None


def digest(config):
    if config is None:
        return "refused"
    defaults = Config().to_flat()
    changed = {key: value for key, value in config.to_flat().items() if value != defaults[key]}
    return hashlib.sha256(json.dumps(changed, sort_keys=True).encode()).hexdigest()[:6]


@pytest.mark.parametrize("task", TASKS)
def test_a_copy_of_a_method_gives_the_same_config_as_the_original(task):
    for name, path in METHODS.items():
        assert loaded(task, shutil.copy(path, "copy.yaml")) == loaded(task, name), name


@pytest.mark.parametrize("task", RELEASED)
def test_each_preset_gives_the_config_that_it_gave_in_the_last_release(task):
    wanted = {
        name: DEPARTURES.get((task, name), cell) for name, cell in RELEASED[task].items() if cell
    }
    sources = {name: [task] if name == "alone" else [task, name] for name in wanted}
    assert {name: digest(loaded(*own)) for name, own in sources.items()} == wanted


@pytest.mark.parametrize("earlier", ["bootstrapped", "noisy", "rnd", "ez_greedy"])
def test_a_method_inherits_nothing_of_an_earlier_one(earlier):
    for name in METHODS:
        assert loaded("sparse_pixels", earlier, name) == loaded("sparse_pixels", name), name


@pytest.mark.parametrize("earlier", ["bootstrapped", "noisy"])
def test_a_stored_run_passes_on_neither_its_heads_nor_its_noise(earlier):
    Path("config.yaml").write_text(load_config("sparse", earlier).to_yaml())
    for name in ("ddqn", "rnd", "standard_error", "vdqn"):
        network = load_config("config.yaml", name).network
        assert (network.heads, network.prior_scale, network.noisy) == (1, 0, False)


def test_all_methods_share_the_kind_of_network_of_a_task_with_sigma():
    Path("task.yaml").write_text("presets: cartpole\nnetwork: {noisy: true, heads: 3}")
    for name in ("vdqn", "ddqn"):
        assert load_config("task.yaml", name).network == load_config("task.yaml").network


def test_the_control_of_a_method_differs_from_it_only_in_c():
    wanted = {"explore.c": 0, "run.label": "Control"}
    assert load_config("cartpole", "vdqn_plus", "control") == load_config(
        "cartpole", "vdqn_plus", overrides=wanted
    )


def test_presets_lie_under_a_files_own_keys_and_are_found_beside_it():
    Path("study").mkdir()
    Path("study/long.yaml").write_text("train.total_steps: 1M\nseed: 1")
    Path("study/mine.yaml").write_text("presets: [sparse, bootstrapped, long.yaml]\nseed: 2")
    own = {"train.total_steps": "1M", "seed": 2}
    assert load_config("study/mine.yaml") == load_config("sparse", "bootstrapped", overrides=own)


def test_a_suite_and_the_tabular_experiment_take_presets_too():
    Path("suite.yaml").write_text("presets: [atari5, short]\nseeds: [7]")
    ours, wanted = load_suite(["suite.yaml"]), load_suite(["atari5", "short"], {"seeds": [7]})
    assert [run.config for run in ours.runs] == [run.config for run in wanted.runs]
    Path("table.yaml").write_text("presets: cartpole_tabular\nruns_per_arm: 2")
    wanted = load_tabular_config("cartpole_tabular", overrides={"runs_per_arm": 2})
    assert load_tabular_config("table.yaml") == wanted


def test_an_argument_of_a_class_can_be_set_alone(capsys):
    Path("mine.yaml").write_text("env.wrappers: [{class_path: a:B, init_args: {x: 1, y: 2}}]")
    flag = "--env.wrappers.0.init_args.y=[3, 4]"
    assert main(["fit", "--config", "mine.yaml", flag, "--print_config"]) == 0
    Path("printed.yaml").write_text(capsys.readouterr().out)
    assert load_config("printed.yaml").env.wrappers[0]["init_args"] == {"x": 1, "y": [3, 4]}


def test_a_new_label_ends_a_runs_place_in_a_grid():
    names = {"run": {"label": "A (seed=1)", "method": "A", "point": {"seed": 1}}}
    Path("config.yaml").write_text(load_config(overrides=names).to_yaml())
    config = load_config("config.yaml", overrides={"run.label": "B"})
    assert (config.method, config.run.point) == ("B", {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("presets: mine.yaml", "is among its own presets"),
        ("presets: vdqn_pls", "Did you mean vdqn_plus"),
        ("presets: {ppo: ddqn}", "presets must list presets or files"),
        (f"presets: {['short'] * 101}", "the limit of 100 files"),
        ("keeps: [epsilom]", "Did you mean epsilon"),
        ("keeps: [optim.lr]", "takes a method's parts and keys"),
        ("keeps: []\nexplore.c: much", "explore.c must be a finite number"),
        ("presets: sac", "does not fit the task"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(text, cause):
    Path("mine.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"(mine|sac)\.yaml.*{cause}"):
        load_config("cartpole", "mine.yaml")


def test_a_name_gives_the_label_under_each_algorithm_that_it_suits():
    Path("mine.yaml").write_text("presets: counts\nexplore.bonus: hashed")
    names = ("standard_error", "ddqn", "sac", "counts", "mine.yaml")
    assert list(map(method_labels, names)) == [
        *(["SE-DQN", "SE-SAC"], ["DDQN"], ["SAC"], ["Counts"], ["mine"])
    ]


def test_a_path_may_leave_out_the_folder_of_its_kind(monkeypatch):
    monkeypatch.chdir(presets_folder().parent)
    assert load_config("configs/smoke.yaml", "configs/ddqn.yaml") == load_config("smoke", "ddqn")


def test_the_help_and_a_wrong_name_list_the_presets_by_kind(capsys):
    with pytest.raises(SystemExit):
        main(["fit", "--help"])
    assert main(["fit", "--config", "qqq"]) == 2
    for text in capsys.readouterr():
        tasks, _, others = text.partition("The paper's three:")[2].partition("\nMethods")
        for part, files in ((tasks, TASKS), (others, OVERLAYS)):
            lines = dict(line.split(None, 1) for line in part.splitlines() if line[:2] == "  ")
            assert [name for name in files if not lines[name].endswith(".")] == []


def test_the_manuals_example_is_the_method_counts():
    page = (Path(__file__).parents[2] / "docs/reference/config.md").read_text("utf-8")
    Path("mine.yaml").write_text(page.split("```yaml")[1].partition("```")[0])
    for task in ("sparse_pixels", "pendulum"):
        assert load_config(task, "mine.yaml") == load_config(task, "counts")
