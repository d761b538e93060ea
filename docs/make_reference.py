"""Writes the reference pages that come from the code: keys, commands and the Python API."""

import importlib
import inspect
import itertools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

from jsonargparse import capture_parser
from pydantic import TypeAdapter

import vdqn_lightning
from vdqn_lightning import results, tabular
from vdqn_lightning.agents.learner import Policy
from vdqn_lightning.cli import COMMANDS
from vdqn_lightning.config.key import Key
from vdqn_lightning.config.section import keys
from vdqn_lightning.rollout.evaluation import Scores
from vdqn_lightning.suite.config import SuiteConfig
from vdqn_lightning.tabular.config import TabularConfig
from vdqn_lightning.training.fit import Run

FOLDER = Path(__file__).parent / "reference"
MARK = "<!-- Made from the code by `python docs/make_reference.py`. Do not edit it by hand. -->"
# Each part's module, and its names in reading order.
API = {
    "Training": (vdqn_lightning, "load_config Config fit resume Run InputError RunError"),
    "Using a trained agent": (vdqn_lightning, "evaluate Scores load_policy Policy make_env"),
    "Your own Trainer": (
        vdqn_lightning,
        "VDQNModule ExperienceDataset TargetSync EpsilonWarmup FrozenEvaluation WandbLogging",
    ),
    "Comparing methods": (vdqn_lightning, "compare"),
    "Reports": (results, "build_report Report Table"),
    "The tabular experiment": (tabular, "load_tabular_config run_tabular weighted_sigma"),
}
RETURNED = {"Run": Run, "Scores": Scores, "Policy": Policy}  # Users get these, but import none.
METHODS = {"Policy": ("act", "values"), "Report": ("write",), "Table": ("to_pandas",)}
NO_DEFAULT = re.compile(r" \((type: int, )?default: (null|False|final|\[\])\)")
NOT_CALLED = {*RETURNED, "Config", "InputError", "RunError", "Report", "Table"}


def keys_page() -> Iterator[str]:
    yield "# Keys"
    yield "A key may stand in a file or be given as a flag. [Configuration](config.md) says how."
    sections = {"vdqn fit": vdqn_lightning.Config, "vdqn suite and vdqn compare": SuiteConfig}
    for title, section in sections.items():
        yield f"## {title}"
        by_section = itertools.groupby(keys(section).items(), lambda k: k[0].rpartition(".")[0])
        groups: dict[str, dict[str, Key]] = {"": {}}
        for name, members in by_section:
            groups.setdefault(name, {}).update(members)
        for name, members in groups.items():
            yield from ([f"### {name}"] if name else []) + [_table(section, members)]
    # One table, since its sections have the names of vdqn fit's, which links point to.
    yield "## vdqn tabular"
    yield _table(TabularConfig, keys(TabularConfig))


def _table(section: type, members: Mapping[str, Key]) -> str:
    schema = TypeAdapter(section).json_schema()
    rows = [("key", "default", "values", "meaning"), ("---",) * 4]
    for name, key in members.items():
        values = ", ".join(f"`{choice}`" for choice in key.allowed) or _bounds(schema, name)
        meaning = key.help + (f" Part: `{key.part}`." if key.part else "")
        rows.append((f"`{name}`", f"`{key.default_text}`", values, meaning))
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in rows)


def _bounds(schema: dict[str, Any], name: str) -> str:
    """Those of the key `name`, or of its items, in a section's JSON schema."""
    node = schema
    for part in name.split("."):
        node = node["properties"][part]
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    node = node.get("items") or node.get("anyOf", [node])[0]
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    bounds = {sign: f"{node[word]:,.12g}" for word, sign in signs.items() if word in node}
    if bounds.keys() == {"≥", "≤"}:
        return " to ".join(bounds.values())
    return ", ".join(f"{sign} {bound}" for sign, bound in bounds.items())


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "The exit code is 0 for success, 1 if the work failed, 2 for bad input, and 128 plus the "
        "signal's number after a stop signal. `fit`, `compare`, `suite` and `tabular` also take "
        "[`--config`, `--print_config`](config.md) and a flag for each of their [keys](keys.md)."
    )
    for name in COMMANDS:
        main = importlib.import_module(f"vdqn_lightning.cli.{name}").main
        with mock.patch.dict(os.environ, COLUMNS="1000", NO_COLOR="1"):
            text = capture_parser(main, []).format_help().partition("\nsettings:")[0]
        yield from (f"## vdqn {name}", text.split("\n\n")[1])
        lines = [
            f"- `{flag}`: {NO_DEFAULT.sub('', meaning)}"
            for flag, meaning in re.findall(r"^  (\S+(?: \S+)?)\s{2,}(.*)", text, re.M)
            if not flag.startswith(("-h", "--config", "--print_config"))
        ]
        yield from ["\n".join(lines)] if lines else []


def api_page() -> Iterator[str]:
    yield "# Python API"
    yield "These names keep working in later releases. All others in the package may change."
    for title, (module, names) in API.items():
        yield from (f"## {title}", f"Import from `{module.__name__}`.")
        for name in names.split():
            member = RETURNED.get(name) or getattr(module, name)
            yield from _entry("###", name, member, with_signature=name not in NOT_CALLED)
            for method in METHODS.get(name, ()):
                yield from _entry("####", f"{name}.{method}", getattr(member, method), True)


def _entry(level: str, name: str, member: Any, with_signature: bool) -> Iterator[str]:
    yield f"{level} {name}"
    if with_signature:
        signature = inspect.signature(member)
        bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
        text = str(inspect.Signature(bare))
        yield f"```text\n{name}{re.sub('self,? ?', '', text)}\n```"
    yield inspect.cleandoc(member.__doc__)


def pages() -> dict[Path, str]:
    makers = {"keys": keys_page, "commands": commands_page, "api": api_page}
    return {FOLDER / f"{n}.md": "\n\n".join([MARK, *make()]) + "\n" for n, make in makers.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
