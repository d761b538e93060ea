"""Config files as editors save them, how they combine, and the limits on them."""

import codecs
import json
import random
from contextlib import suppress

import pytest
import yaml

from vdqn_lightning import Config, InputError, load_config
from vdqn_lightning.config import yaml_io

CLEAN = "# σ on\nseed: 3\nrun:\n  label: Größe σ\ntrain:\n  total_steps: 1M\n"
MEANT = Config(seed=3, run={"label": "Größe σ"}, train={"total_steps": 1_000_000})


@pytest.fixture
def saved(tmp_path):
    def save(content, name="mine.yaml"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.rstrip(),
        CLEAN.replace("\n", "  \n\n"),
        f"---\n{CLEAN}---\n",
        f"{CLEAN}eval:\n  # steps: 5\n",
        "seed: '3'\nrun.label: Größe σ\ntrain.total_steps: 1e6\n",
        '{"seed": 3, "run": {"label": "Gr\\u00f6ße σ"}, "train": {"total_steps": 1e6}}',
    ],
    ids=[
        *("clean", "bom", "crlf", "cr", "utf16le", "utf16be", "unended", "spaced", "dashes"),
        *("empty-section", "dotted", "json"),
    ],
)
def test_the_way_a_file_is_saved_changes_nothing(saved, content):
    assert load_config(saved(content)) == MEANT


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("seed: 1\nseed: 2", "line 2: the key 'seed' is repeated"),
        ("optim:\n  lr: 1\nseed: 1\noptim:\n  eps: 1", "line 4: the key 'optim' is repeated"),
        ("optim:\n  lr: 1\noptim.lr: 2", "optim.lr is repeated"),
        ("train:\n  totl_steps: 5", "Did you mean train.total_steps"),
        ("trian:\n  total_steps: 5", "Did you mean train"),
        ("train:\n  lr: 5", "Did you mean optim.lr"),
        ("train: 5", "train must hold keys"),
        ("train:\n  batch_size:", "train.batch_size must be a whole number"),
        ("train:\n\tbatch_size: 5", "spaces in place of tabs"),
        ("seed:\xa01\ntrain:\n  batch_size: 5", "no-break spaces"),
        ("seed: 1\n- 2", "line 2: not valid YAML"),
        ('run:\n  label: "two\\nlines"', "one line of printable text"),
        ("", "is empty"),
        ("- seed: 1", "`key: value` lines"),
        ("seed=1", "`key: value` lines"),
        ("seed: 1\n---\nseed: 2", "a second document"),
        ("seed: *gone", "undefined alias"),
        ("env: &loop\n  kwargs: *loop", "20 levels"),
        ("seed: !!python/name:math.pi", "is not allowed"),
        ('run:\n  root: "C:\\Users\\me"', "not valid YAML"),
        ('run:\n  root: "C:\\UFFFFFFFF"', "cannot be read"),
        ("run:\n  label: Größe".encode("latin-1"), "Save it as UTF-8"),
        (b"PK\x03\x04\x00\x00", "Save it as UTF-8"),
    ],
)
def test_a_bad_file_is_refused_in_one_line_that_names_it(saved, content, cause):
    path = saved(content)
    with pytest.raises(InputError) as refusal:
        load_config(path)
    message = str(refusal.value)
    assert message.startswith(str(path))
    assert cause in message
    assert "\n" not in message


@pytest.mark.slow
def test_a_damaged_file_is_read_or_refused_and_never_crashes(saved):
    rng = random.Random(0)
    clean = f"{CLEAN}env:\n  kwargs: &k {{a: [1, 2]}}\nwandb:\n  tags: a,b\n".encode()
    read = 0
    for _ in range(300):
        content = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            content[rng.randrange(len(content))] = rng.choice(b"[]{}:,&*!|>?%-'\"\\\n\t .<~0\xff")
        with suppress(InputError):
            config = load_config(saved(bytes(content)))
            read += 1
            assert load_config(saved(config.to_yaml())) == config
    assert 0 < read < 300


def _doubling(levels):
    lines = [f"    a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, levels)]
    return "\n".join(["env:", "  kwargs:", "    a0: &a0 [1, 1]", *lines])


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        ("#" * (yaml_io.MAX_BYTES + 1), "256 KiB"),
        ("seed: " + "{a: " * 50_000, "20 levels"),
        ("seed: &s 1\nwandb:\n  tags: [" + "*s, " * 201 + "]", "200 aliases"),
        (_doubling(40), "20,000 values"),
    ],
    ids=["size", "nesting", "aliases", "expansion"],
)
def test_a_file_past_a_limit_is_refused_with_that_limit(saved, content, limit):
    with pytest.raises(InputError, match=limit):
        load_config(saved(content))


def test_settings_that_a_resume_could_not_read_back_are_refused_at_the_start():
    with pytest.raises(InputError, match=r"config\.yaml is larger than the limit"):
        load_config(overrides={"env.kwargs.maze": "x" * yaml_io.MAX_BYTES})


def test_a_file_whose_settings_are_commented_out_changes_nothing(saved):
    assert load_config("smoke", saved("# seed: 3\n")) == load_config("smoke")


def test_anchors_and_merges_work(saved):
    text = "log: &often {every_steps: 5}\neval:\n  <<: *often\n  steps: 7\n"
    assert load_config(saved(text)) == Config(
        log={"every_steps": 5}, eval={"every_steps": 5, "steps": 7}
    )


def test_a_later_file_beats_an_earlier_one_key_by_key(saved):
    first = saved("optim: {lr: 1, eps: 1}\nwandb: {tags: [a]}\nseed: 1", "first.yaml")
    second = saved("optim: {lr: 2}\nwandb: {tags: [b]}\nseed: 2", "second.yaml")
    meant = Config(seed=3, optim={"lr": 2, "eps": 1}, wandb={"tags": ["b"]})
    assert load_config(first, second, overrides={"seed": 3}) == meant
    assert load_config([first, second], overrides={"seed": 3}) == meant


def test_environment_arguments_add_up_and_an_empty_mapping_clears_them(saved):
    path = saved("env:\n  kwargs: {size: 5, mapping_seed: 1}")
    added = load_config(path, overrides={"env.kwargs.size": 6})
    assert added.env.kwargs == {"size": 6, "mapping_seed": 1}
    assert load_config(path, overrides={"env.kwargs": {}}).env.kwargs == {}


def test_a_bad_value_is_blamed_on_the_file_that_set_it(saved):
    bad, good = saved("optim: {lr: 0}", "bad.yaml"), saved("seed: 1", "good.yaml")
    with pytest.raises(InputError, match=r"bad\.yaml: optim\.lr"):
        load_config(bad, good)


def test_a_written_config_is_read_back_by_us_and_by_any_yaml_reader(saved):
    texts = ["None", "1e6", "5K", "no", "On", "010", "1/2", "a: b", "#", "[x]", "it's", "σ", " "]
    texts += ["no\xa0break", "👩\u200d🔧", "\ufeff"]
    config = load_config(
        overrides={
            "run.label": "null",
            "optim.lr": 1e-5,
            "wandb.tags": texts,
            "env.kwargs": {"texts": [*texts, "y", ""], "numbers": [1, 2.0, 1e22, 1e-7], "on": None},
            "trainer.callbacks": [{"class_path": "a:B", "init_args": {"mode": "off"}}],
        }
    )
    again = load_config(saved(config.to_yaml()))
    assert repr(again) == repr(config)  # repr tells 2 from 2.0
    assert yaml.safe_load(config.to_yaml()) == config.to_dict()


def test_json_with_escaped_emoji_is_read(saved):
    meant = {"run": {"label": "👩\u200d🔧 ✅"}, "env": {"kwargs": {"signs": {"🍒": ["🚀"]}}}}
    assert "\\ud83d" in json.dumps(meant)
    assert load_config(saved(json.dumps(meant), "mine.json")) == Config(**meant)
    with pytest.raises(InputError, match="printable text"):
        load_config(saved('{"run": {"label": "half \\ud83d"}}'))
