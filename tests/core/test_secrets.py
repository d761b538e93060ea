import copy

import pytest

from vdqn_lightning import load_config
from vdqn_lightning.core.secrets import plain_words, public_name, redacted, without_secrets

PLACES = {  # Where a user's own arguments stand in a config, nested or flat.
    "nested": lambda arguments: {"env": {"kwargs": arguments}},
    "flat": lambda arguments: {"eval.env_kwargs": arguments},
    "by entry": lambda arguments: {f"env.kwargs.{k}": value for k, value in arguments.items()},
    "wrapper": lambda arguments: {"env.wrappers": [{"class_path": "a:B", "init_args": arguments}]},
    "point": lambda arguments: {
        "run.point": {f"loss.sigma.init_args.{k}": value for k, value in arguments.items()}
    },
}


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_only_numbers_truth_values_and_short_words_are_shown(place):
    harmless = {"size": 7, "sigma": 0.5, "mapping_seed": 1, "use_auth": True, "password": None}
    harmless |= {"map_name": "8x8", "mode": "rgb_array", "find": "key", "goal": (2, 2)}
    harmless |= {"options": {"walls": [[0, 1], [2, 3]], "level": "easy"}}
    others = {
        "args": ["--password", "hunter2"],
        "pairs": [("password", "hunter2")],
        "variables": [{"name": "TOKEN", "value": "hunter2"}],
        "cmd": "sim --api-key hunter2",
        "server": "https://ann:hunter2@lab.test",
        "level": "maps/a.txt",
        "who": "a1b2c3d4",
        "phrase": "correcthorsebatterystaple",
        "prizes": {(0, 1): 5},
        "more_prizes": [{(0, 1): 5}],
        "roles": {"a1b2c3d4e5f6": "admin"},
    }
    settings = place(harmless | others)
    before = copy.deepcopy(settings)
    assert redacted(settings) == place(harmless | dict.fromkeys(others, "(hidden)"))
    assert settings == before


@pytest.mark.parametrize(
    "name",
    [
        *("password", "db_passwd", "PASSPHRASE", "pw", "token", "accessToken", "HF_TOKEN", "auth"),
        *("api_key", "apiKey", "X-Api-Key", "client_secret", "credentials", "Authorization"),
        *("api_tokens", "licensekey", "pin", "doorPin"),
    ],
)
def test_a_sign_of_a_secret_in_a_name_hides_all_that_is_under_it(name):
    arguments = {name: {"user": "ann", "any": 1234}, "size": 7}
    shown = {name: {"user": "(hidden)", "any": "(hidden)"}, "size": 7}
    assert redacted({"env.kwargs": arguments}) == {"env.kwargs": shown}


def test_a_loggers_texts_are_hidden_whatever_their_names():
    entry = {"class_path": "a:B", "init_args": {"who": "hunter2", "flush": 5}}
    shown = [{"class_path": "a:B", "init_args": {"who": "(hidden)", "flush": 5}}]
    assert redacted({"trainer.loggers": [entry]}) == {"trainer.loggers": shown}
    assert redacted({"trainer": {"loggers": [entry]}}) == {"trainer": {"loggers": shown}}


def test_the_values_of_our_own_keys_stay():
    ours = {"loss.sigma": "my.losses:keyed", "log.info_keys": ["has key"], "run.root": "/a/b"}
    config = load_config("vdqn_atari", overrides=ours)
    for settings in (config.to_flat(), config.to_dict()):
        assert redacted(settings) == settings


@pytest.mark.parametrize(
    ("value", "quote"),
    [
        ("sim --api-key hunter2", "'hunter2'"),
        ("https://ann:hunter2@lab.test", "ann:hunter2"),
        (["--pin", 4711], "4711"),
        ("a1b2c3d4e5f6g7h8", "'a1b2c3d4..."),
        ("a1!b2@c3", "a1-b2-c3"),
        ("first\nsecond", "'first\\nsecond'"),
    ],
)
def test_a_hidden_value_is_taken_out_of_messages_in_whatever_form_they_quote_it(value, quote):
    settings = {"env.kwargs": {"any": value, "level": "maps/train.txt"}, "train.total_steps": 9}
    message = f"Raise train.total_steps, since {quote} was refused."
    assert without_secrets(message, settings) == message.replace(quote, "(hidden)")


def test_a_name_loses_its_values_only_if_they_are_hidden():
    settings = {"env.kwargs": {"cmd": "grid --key hunter2"}}
    assert public_name("Grid (optim.lr=0.1)", settings) == "Grid (optim.lr=0.1)"
    assert public_name("Grid (cmd=grid --key hunter2)", settings) == "Grid (cmd=(hidden))"
    assert public_name("grid-cmd=grid-key-hunter2-seed0", settings) == "grid-cmd=(hidden)"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("KeyError: 'goal' (mine:Maze, /tmp/a.py, line 1,200)", None),
        ("No reply from https://ann:hunter2@lab.test yet", "No reply from (hidden) yet"),
        ("host=db", "(hidden)"),
        ("Bearer a1b2c3d4e5", "Bearer (hidden)"),
        ("Wrong password: hunter 2", "Wrong password: (hidden)"),
    ],
)
def test_a_message_from_elsewhere_keeps_only_its_plain_words(message, shown):
    assert plain_words(message) == (shown or message)


def test_a_short_secret_is_taken_out_where_it_stands_alone():
    settings = {"env.kwargs": {"password": "abc"}}
    assert without_secrets("abcdef got 'abc', then", settings) == "abcdef got (hidden) then"
