import copy

import pytest

from vdqn_lightning import load_config
from vdqn_lightning.config.loading import presets_folder
from vdqn_lightning.core.secrets import redacted


@pytest.mark.parametrize(
    "name",
    [
        *("password", "db_passwd", "PASSPHRASE", "pw", "token", "accessToken", "HF_TOKEN", "auth"),
        *("api_key", "apiKey", "X-Api-Key", "client_secret", "credentials", "Authorization"),
        "env.kwargs.password",
    ],
)
def test_a_secret_name_hides_all_that_is_under_it(name):
    tree = {"env": {"kwargs": {name: ["ann", {"any": 1234}], "size": 7}}}
    before = copy.deepcopy(tree)

    assert redacted(tree) == {
        "env": {"kwargs": {name: ["(hidden)", {"any": "(hidden)"}], "size": 7}}
    }
    assert tree == before


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://ann:hunter2@lab.test/mlflow", "https://(hidden)@lab.test/mlflow"),
        ("postgresql+psycopg://ann:a/b#c@d@db:5432/x", "postgresql+psycopg://(hidden)@db:5432/x"),
        ("https://hunter2@lab.test", "https://(hidden)@lab.test"),
        ("wss://lab.test/sim?t=hunter2#x", "wss://lab.test/sim?(hidden)"),
        ("https://lab.test/hook/T1/a1b2c3d4e5f6g7h8i9j0", "https://lab.test/hook/T1/(hidden)"),
        ("ann:hunter2@lab.test:22", "(hidden)@lab.test:22"),
        ("host=db password='hunter 2' port=1", "host=db password=(hidden)"),
        ('{"token":"hunter2"}', '{"token":(hidden)'),
        ("Bearer hunter2", "Bearer (hidden)"),
        ("V-DQN (env.kwargs.token=hunter2)", "V-DQN (env.kwargs.token=(hidden)"),
    ],
)
def test_a_secret_inside_a_text_is_hidden_under_any_name(text, shown):
    assert redacted({"server": text}) == {"server": shown}
    assert redacted(shown) == shown


def test_a_loggers_texts_are_hidden_whatever_their_names():
    entry = {"class_path": "a:B", "init_args": {"who": "hunter2", "flush": 5}}
    shown = [{"class_path": "a:B", "init_args": {"who": "(hidden)", "flush": 5}}]
    assert redacted({"trainer.loggers": [entry]}) == {"trainer.loggers": shown}
    assert redacted({"trainer": {"loggers": [entry]}}) == {"trainer": {"loggers": shown}}


def test_settings_that_are_no_secret_stay():
    kwargs = {"key": 3, "max_tokens": 9, "author": "Ann", "use_auth": True, "password": None}
    kwargs |= {"passes": 2, "spin": 0.5, "level": "s3://maps/level1", "id": "my_key:Door-v0"}
    assert redacted(kwargs) == kwargs
    for preset in ("vdqn_atari", "pendulum", presets_folder() / "minatar.yaml"):
        config = load_config(preset)
        assert redacted(config.to_flat()) == config.to_flat()
        assert redacted(config.to_dict()) == config.to_dict()
