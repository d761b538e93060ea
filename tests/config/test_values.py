"""Values as people type them: each case is tried in a file and as a flag."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from vdqn_lightning import Config, InputError, load_config
from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.config.scalars import Plain
from vdqn_lightning.config.schema import named_code


@pytest.fixture(params=["file", "flag"])
def typed(request, tmp_path):
    def load(key, text):
        if request.param == "flag":
            call = parse_settings(Parser("fit", ""), Config, [f"--{key}", text])
            return load_config(overrides=call.overrides)
        *sections, last = key.split(".")
        lines = [f"{'  ' * depth}{name}:" for depth, name in enumerate([*sections, last])]
        (tmp_path / "typed.yaml").write_text("\n".join(lines) + f" {text}\n")
        return load_config(tmp_path / "typed.yaml")

    return load


@pytest.mark.parametrize(
    ("key", "texts", "meaning"),
    [
        ("train.total_steps", "1e6|1E+6|1_000_000|1M|1m|1 M|1000000.0|1000K|1.0e6", 1_000_000),
        ("train.total_steps", "250K|250k|0.25M|2.5e5|+250000", 250_000),
        ("seed", "010", 10),
        ("seed", "9007199254740993", 2**53 + 1),
        ("optim.lr", "1e-4|1.0e-4|1E-04|0.0001|.0001", 1e-4),
        ("train.update_every_steps", "1/4|0.25", 0.25),
        ("explore.c", "1|1.", 1.0),
        ("optim.max_grad_norm", "None|none|null|NULL|~", None),
        ("run.label", "None|null", None),
        ("loss.double", "True|true|TRUE|yes|on|1", True),
        ("loss.double", "False|false|no|Off|0", False),
        ("loss.sigma", "none|None|null|NONE", "none"),
        ("env.reward_clip", "none|None|null", "none"),
        ("loss.kind", "huber|Huber|HUBER", "huber"),
        ("loss.sigma", "My_Losses:Spread", "My_Losses:Spread"),
        ("trainer.precision", "32", "32"),
        ("run.name", "007", "007"),
        ("run.label", "1e-4", "1e-4"),
        ("wandb.group", "no", "no"),
        ("network.mlp_units", "[64, 32]|[64,32]|64,32|[64.0, 3.2e1]", [64, 32]),
        ("network.mlp_units", "64", [64]),
        ("network.mlp_units", "[]|None", []),
        ("wandb.tags", "[a, 1e6]|a,1e6|['a', '1e6']", ["a", "1e6"]),
        ("env.kwargs", "{size: 1K, on_ice: no}|{'size': 1e3, 'on_ice': False}",
         {"size": 1000, "on_ice": False}),
    ],
)  # fmt: skip
def test_a_value_has_its_plain_meaning(typed, key, texts, meaning):
    for text in texts.split("|"):
        value = typed(key, text).to_flat()[key]
        assert (text, value, type(value)) == (text, meaning, type(meaning))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("20", 20),
        ("1e-4", 1e-4),
        ("2.0", 2.0),
        ("-3", -3),
        ("8x8", "8x8"),
        ("False", False),
        ("no", False),
        ("None", None),
        ("'no'", "no"),
        ('"10"', "10"),
        ("[SF, FG]", ["SF", "FG"]),
        ("{1: 0.5}", {1: 0.5}),
    ],
)
def test_an_environments_argument_takes_the_type_it_looks_like(typed, text, meaning):
    value = typed("env.kwargs.option", text).env.kwargs["option"]
    assert (value, type(value)) == (meaning, type(meaning))


@pytest.mark.parametrize(
    ("key", "texts", "cause"),
    [
        ("train.batch_size", "1.5|1e-1|null|true|many|1,000|0x10|.inf", "must be a whole number"),
        ("train.total_steps", "1e30", "too large"),
        ("train.total_steps", "0|-5|-1M|-1e6", "at least 1"),
        ("optim.lr", ".nan|nan|.inf|-.inf|None|0,001|1%", "finite number"),
        ("optim.lr", "1e999", "too large"),
        ("optim.lr", "0", "above 0"),
        ("explore.c", "-1e-3|-0.5|-.5", "at least 0"),
        ("loss.gamma", "1.01", "at most 1"),
        ("loss.double", "maybe|2|null|[true]", "valid boolean"),
        ("loss.kind", "hubber|null", "one of squared, huber"),
        ("loss.sigma", "tdd", "variance, td, standard_error, novelty, none, module:name"),
        ("env.id", "null", "needs a value"),
        ("env.id", "{class_path: a:b, size: 3}", "module:Class"),
        ("loss.target", "munchausen|{init_args: {}}", "module:Class"),
        ("loss.sigma", "0.5|a:b:c", "module:Class"),
        ("network.mlp_units", "1,024|[2,048, 64]|[64, 4,096]", "would be two numbers"),
        ("network.mlp_units", "[64, 0]", "at least 1"),
        ("env.kwargs", "size=10", "must hold keys"),
        ("env.kwargs", "{size:10}", "with the space"),
        ("env.kwargs", "{noise: .nan}", "finite"),
        ("env.kwargs", "{max_episode_steps: 5}", "Set env.max_episode_steps"),
        ("trainer.callbacks", "[Nameless]|[{class_path: a:B, args: {}}]", "module:Class"),
        ("run.name", "..|../out|a/../../out|/tmp/out|.|~/out|./~/out", "inside run.root"),
        ("wandb.project", "team/atari|a?|a\\b|" + "x" * 129, "1 to 128 characters"),
        ("wandb.tags", "[a, '']|" + "x" * 65, "1 to 64 characters"),
        ("run.name", "x" * 201, "limit of 200 bytes"),
    ],
)
def test_a_bad_value_is_refused_in_one_line_that_names_its_key(typed, key, texts, cause):
    for text in texts.split("|"):
        with pytest.raises(InputError) as refusal:
            typed(key, text)
        message = str(refusal.value)
        assert key in message
        assert cause in message
        assert "\n" not in message


@pytest.mark.parametrize(
    ("overrides", "other_key"),
    [
        ({"train.total_steps": 1000}, "train.prefill_steps"),
        ({"replay.capacity": 1000}, "train.prefill_steps"),
        ({"replay.capacity": 16, "train.prefill_steps": 8}, "train.batch_size"),
        ({"loss.sigma": "none", "explore.count_bonus": 1}, "explore.count_bonus"),
        ({"loss.sigma": "none", "loss.sigma_discount": 0.5}, "loss.sigma_discount"),
        ({"explore.bonus": "hashed"}, "explore.count_bonus"),
        ({"trainer.devices": 2, "env.count": 3}, "env.count"),
        ({"trainer.num_nodes": 5}, "train.batch_size"),
    ],
)
def test_settings_that_contradict_each_other_are_both_named(overrides, other_key):
    with pytest.raises(InputError) as refusal:
        load_config(overrides=overrides)
    assert next(iter(overrides)) in str(refusal.value)
    assert other_key in str(refusal.value)


def test_python_values_are_read_like_typed_ones(tmp_path):
    config = load_config(
        overrides={
            "seed": np.int64(3),
            "train": {"total_steps": 1e6, "prefill_steps": "1K"},
            "optim.lr": np.float32(0.5),
            "optim.max_grad_norm": "None",
            "loss.sigma": None,
            "loss.double": np.False_,
            "env.reward_clip": "null",
            "network.mlp_units": "64,32",
            "run.root": tmp_path,
        }
    )
    assert config == Config(
        seed=3,
        train={"total_steps": 1_000_000, "prefill_steps": 1000},
        optim={"lr": 0.5, "max_grad_norm": None},
        loss={"sigma": "none", "double": False},
        env={"reward_clip": "none"},
        network={"mlp_units": (64, 32)},
        run={"root": str(tmp_path)},
    )
    assert (type(config.seed), type(config.train.total_steps)) == (int, int)


def test_a_config_built_in_python_is_checked_too():
    with pytest.raises(InputError, match=r"env\.atari\.frame_skip must be at least 1"):
        Config(env={"atari": {"frame_skip": 0}})
    with pytest.raises(InputError, match=r"optim\.lrr is not a key\. Did you mean optim\.lr"):
        Config(optim={"lrr": 1})


def test_a_callback_may_be_spelt_as_for_lightning_cli(typed):
    config = typed("trainer.callbacks", "[a.b:C, {class_path: a.b.D, init_args: {patience: 3}}]")
    assert config.trainer.callbacks == (
        {"class_path": "a.b:C", "init_args": {}},
        {"class_path": "a.b:D", "init_args": {"patience": 3}},
    )


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("Adam", "adam"),
        ("a.b:C", {"class_path": "a.b:C", "init_args": {}}),
        ("{class_path: a.C, init_args: {x: 1K}}", {"class_path": "a:C", "init_args": {"x": 1000}}),
    ],
)
def test_the_optimizer_is_either_a_choice_or_a_class(typed, text, meaning):
    optim = typed("optim.optimizer", text).optim
    assert optim.optimizer == replace(optim).optimizer == meaning
    with pytest.raises(InputError, match="one of adam, module:name; not 'sgd'"):
        replace(optim, optimizer="sgd")


@pytest.mark.parametrize(
    "key", ["network.torso", "loss.sigma", "loss.target", "explore.rule", "explore.bonus"]
)
def test_code_may_have_arguments_and_reading_it_imports_nothing(key, tmp_path):
    def read(text):
        config = load_config(overrides={key: Plain(text), "explore.count_bonus": 1})
        assert named_code(config) == {key: ["absent.module:Part"]}
        (tmp_path / "written.yaml").write_text(config.to_yaml())
        assert load_config(tmp_path / "written.yaml") == config
        return config.to_flat()[key]

    assert read("absent.module:Part") == "absent.module:Part"
    assert read("{class_path: absent.module.Part}") == "absent.module:Part"
    assert read("{class_path: absent.module:Part, init_args: {size: 1K}}") == {
        "class_path": "absent.module:Part",
        "init_args": {"size": 1000},
    }


def test_an_environments_init_args_are_its_kwargs(typed):
    env = typed("env.id", "{class_path: mazes:make, init_args: {size: 1K}}").env
    assert (env.id, env.kwargs) == ("mazes:make", {"size": 1000})


def test_reading_a_config_loads_no_torch():
    script = (
        "import sys; from vdqn_lightning import load_config;"
        "load_config('smoke', overrides={'optim.optimizer': 'torch.optim:SGD'});"
        "assert not {'torch', 'gymnasium', 'lightning'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
