import re
import runpy
from pathlib import Path

import vdqn_lightning
from vdqn_lightning import Config, load_config, results, tabular
from vdqn_lightning.config.scalars import Plain

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_pages_equal_the_code():
    for path, text in runpy.run_path(str(DOCS / "make_reference.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run: python docs/make_reference.py"


def test_every_public_name_is_in_the_api_reference():
    listed = re.findall(r"^### (\w+)", (DOCS / "reference/api.md").read_text("utf-8"), re.M)
    assert {*vdqn_lightning.__all__, *results.__all__, *tabular.__all__} <= set(listed)


def test_each_documented_default_can_be_typed_back():
    tables = (DOCS / "reference/keys.md").read_text("utf-8").partition("## vdqn suite")[0]
    defaults = dict(re.findall(r"^\| `(\S+)` \| `(.+?)` \|", tables, re.M))
    assert defaults.keys() == Config().to_flat().keys()
    assert load_config(overrides={key: Plain(text) for key, text in defaults.items()}) == Config()
