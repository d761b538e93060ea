import re

import key_tables

from vdqn_lightning import Config, load_config
from vdqn_lightning.config import yaml_io
from vdqn_lightning.config.loading import presets_folder
from vdqn_lightning.config.scalars import Plain

PAGE = key_tables.PAGE.read_text("utf-8")


def test_the_key_tables_equal_the_schema():
    assert key_tables.current_page() == PAGE, "run: python tests/support/key_tables.py"


def test_each_documented_default_can_be_typed_back():
    defaults = dict(re.findall(r"^\| `(\S+)` \| `(.+?)` \|", PAGE.split(key_tables.MARK)[1], re.M))
    assert defaults.keys() == Config().to_flat().keys()
    assert load_config(overrides={key: Plain(text) for key, text in defaults.items()}) == Config()


def test_every_preset_is_listed():
    presets = [path.stem for path in presets_folder().glob("*.yaml")]
    assert presets
    assert [name for name in presets if f"| `{name}` |" not in PAGE] == []


def test_the_stated_limits_are_the_readers():
    for limit in (
        f"{yaml_io.MAX_BYTES // 1024} KiB",
        f"{yaml_io.MAX_DEPTH} levels",
        f"| Aliases | {yaml_io.MAX_ALIASES} |",
        f"| {yaml_io.MAX_VALUES:,} |",
    ):
        assert limit in PAGE
