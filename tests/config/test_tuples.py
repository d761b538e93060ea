"""A tuple among a user's arguments stays one."""

import pytest
import yaml

from vdqn_lightning import InputError, load_config
from vdqn_lightning.config.scalars import Plain


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("(2, 2)", (2, 2)),
        ("(1e-3,)", (0.001,)),
        ("()", ()),
        ("((0, 1), ('a,b', None))", ((0, 1), ("a,b", None))),
        ("[(0,1), (2, 3)]", [(0, 1), (2, 3)]),
        ("{(0, 1): (True, 'x')}", {(0, 1): (True, "x")}),
        ("'(2, 2)'", "(2, 2)"),
        ("(none)", "(none)"),
    ],
)
def test_a_flag_or_a_file_gives_a_tuple(text, meaning, tmp_path):
    (file := tmp_path / "mine.yaml").write_text(f"env:\n  kwargs:\n    goal: {text}")
    flags = {"env.kwargs.goal": Plain(text)}, {"env.kwargs": Plain(f"{{goal: {text}}}")}
    for config in load_config(file), *(load_config(overrides=flag) for flag in flags):
        assert repr(config.env.kwargs) == repr({"goal": meaning})


@pytest.mark.parametrize("text", ["(a, b)", "(2, 2", "(1e999, 0)", "({1}, 2)", "(" * 500])
def test_what_only_looks_like_a_tuple_is_refused(text):
    with pytest.raises(InputError, match=r"env\.kwargs holds .*no tuple"):
        load_config(overrides={"env.kwargs.goal": Plain(text)})


def test_tuples_are_read_back_from_a_written_config(tmp_path):
    arguments = {"a": (2, 2), "b": [(), ([1], {"c": "d: #e\n"})], "f": {(0, 1): tuple(range(60))}}
    part = {"class_path": "a:B", "init_args": arguments}
    config = load_config(overrides={"env.kwargs": arguments, "env.wrappers": [part]})
    (file := tmp_path / "config.yaml").write_text(config.to_yaml())
    again = load_config(file).env
    assert again.kwargs == again.wrappers[0]["init_args"] == arguments


def test_any_yaml_reader_takes_a_config_with_a_tuple_of_numbers():
    written = load_config(overrides={"env.kwargs.goal": (2, 2)}).to_yaml()
    assert yaml.safe_load(written)["env"]["kwargs"] == {"goal": "(2, 2)"}
