"""The config files that come with vdqn, and how a name finds its file."""

import os
from collections.abc import Iterable
from pathlib import Path

from vdqn_lightning.core.errors import InputError, nearest

Source = str | os.PathLike[str]

HEADINGS = {  # by kind, which is a folder in configs/
    ".": "The paper's three",
    "tasks": "Tasks",
    "methods": "Methods, to put after a task",
    "modifiers": "Modifiers, to put after a task",
    "suites": "Suites",
    "sweeps": "Sweeps",
}
RUN_KINDS = (".", "tasks", "methods", "modifiers")


def presets_folder() -> Path:
    """`configs/`: inside the package in a wheel, beside `src/` in a checkout."""
    package = Path(__file__).resolve().parents[1]
    packaged = package / "configs"
    return packaged if packaged.is_dir() else package.parents[1] / "configs"


def presets(kind: str) -> dict[str, Path]:
    return {file.stem: file for file in sorted((presets_folder() / kind).glob("*.yaml"))}


def find_config(source: Source, kinds: Iterable[str] = RUN_KINDS) -> Path:
    """A file, or else the preset of that name. Of two presets, that of the earlier kind wins."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - never raises
    if os.path.exists(path) and not os.path.isdir(path):  # noqa: PTH110, PTH112 - never raise
        return path
    name = str(source).removesuffix(".yaml").lower()
    for kind in kinds:
        if preset := presets(kind).get(name):
            return preset
    if path.parent.name == "configs":  # A path may leave out the folder of the preset's kind.
        for file in filter(os.path.isfile, (path.parent / kind / path.name for kind in kinds)):
            return file
    hint = nearest(path.stem, [name for kind in kinds for name in presets(kind)])
    hint = hint or f"\n\n{listing(kinds)}"
    raise InputError(f"{source or 'An empty name'} is neither a config file nor a preset.{hint}")


def listing(kinds: Iterable[str]) -> str:
    """The presets by kind, each with the comment in the first line of its file."""
    blocks = []
    for kind in kinds:
        lines = [f"{HEADINGS[kind]}:"]
        for name, file in presets(kind).items():
            summary = file.read_text("utf-8").partition("\n")[0].removeprefix("# ")
            lines.append(f"  {name:24} {summary}")
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)
