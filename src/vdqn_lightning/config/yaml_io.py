"""YAML in and out. Reading is bounded, and leaves unquoted scalars for their keys to interpret."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from vdqn_lightning.config.scalars import Plain, shown
from vdqn_lightning.core.errors import InputError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_ALIASES = 200
MAX_VALUES = 20_000  # with every alias written out


def read_mapping(path: Path, *, may_be_empty: bool = True) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not (may_be_empty or content.strip()):
        raise InputError(f"{path} is empty: it holds no settings.")
    tree = parse(content, str(path))
    if tree is None or tree == "":
        return {}
    if not isinstance(tree, dict):
        raise InputError(f"{path} must hold `key: value` lines, not {shown(tree)}.")
    return tree


def parse(content: bytes | str, origin: str) -> Any:
    """A tree of dicts, lists, `str` (quoted) and `Plain` (unquoted)."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{origin} is larger than the limit of {MAX_BYTES // 1024} KiB.")
    try:
        return _Reader(yaml.parse(content, yaml.SafeLoader), origin).document()
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{origin} is not text ({error.reason} at position {error.position}). Save it as UTF-8."
        ) from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{origin}, line {line}: not valid YAML: {error.problem}. If it looks right, "
            "put plain spaces in place of tabs and no-break spaces."
        ) from error
    except InputError:
        raise
    except (ValueError, OverflowError) as error:  # PyYAML's, on an escape such as "\UFFFFFFFF"
        raise InputError(f"{origin} is not valid YAML: {error}.") from error


class _Reader:
    """Builds the tree from parser events, so that each limit stops the reading at once."""

    def __init__(self, events: Iterator[yaml.Event], origin: str) -> None:
        self._events = events
        self._origin = origin
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # value, its size, its height
        self._values = 0
        self._aliases = 0

    def document(self) -> Any:
        tree = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node, _ = self._node(event, depth=0)
                if tree and node:
                    raise self._error(event, "a second document starts here; remove the `---`")
                tree = tree or node
        return tree

    def _error(self, event: yaml.Event, problem: str) -> InputError:
        line = event.start_mark.line + 1 if event.start_mark else 1
        return InputError(f"{self._origin}, line {line}: {problem}.")

    def _node(self, event: Any, depth: int) -> tuple[Any, int]:
        """The value that starts at `event`, and how many levels it holds."""
        if isinstance(event, yaml.AliasEvent):
            self._aliases += 1
            if self._aliases > MAX_ALIASES:
                raise self._error(event, f"more than the limit of {MAX_ALIASES} aliases")
            if event.anchor not in self._anchors:
                raise self._error(event, f"the alias *{event.anchor} has no anchor before it")
            value, size, height = self._anchors[event.anchor]
            self._count(event, size, depth + height)
            return value, height
        before = self._values
        self._count(event, 1, depth)
        if event.tag and not re.fullmatch(r"tag:yaml\.org,2002:(str|int|float|bool)", event.tag):
            raise self._error(event, f"the tag {shown(event.tag)} is not allowed")
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.style or (event.tag or "").endswith("str")
            value, height = (_join_surrogates(event.value) if is_text else Plain(event.value)), 0
        else:
            children = []
            while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
                children.append((child, *self._node(child, depth + 1)))
            height = 1 + max((child_height for _, _, child_height in children), default=0)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = [item for _, item, _ in children] if is_list else self._mapping(children)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - before, height)
        return value, height

    def _count(self, event: yaml.Event, values: int, depth: int) -> None:
        self._values += values
        if depth > MAX_DEPTH:
            raise self._error(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        if self._values > MAX_VALUES:
            raise self._error(event, f"more than the limit of {MAX_VALUES:,} values, with aliases")

    def _mapping(self, children: list[tuple[yaml.Event, Any, int]]) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for (event, key, _), (_, value, _) in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, str):
                raise self._error(event, "a key must be a name")
            if key in own:
                raise self._error(event, f"the key {shown(key)} is repeated; keep one")
            if key != "<<":
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self._error(event, "`<<` can merge only mappings")
                merged = {**source, **merged}
        return {**merged, **own}


def _join_surrogates(text: str) -> str:
    """JSON escapes an emoji as two halves, which PyYAML leaves apart."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Quote whatever our reader could take for something else, such as 1e6, 5K or None.
    bare = re.fullmatch(r"[A-Za-z_/][\w./:-]*", text) and not re.fullmatch(
        r"none|null|true|false|yes|no|on|off|nan|inf|infinity", text, re.I
    )
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style=None if bare else "'")


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(Plain, _represent_text)


def dump(tree: object) -> str:
    return yaml.dump(tree, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def inline(value: object) -> str:
    """One value on one line, as a flag takes it."""
    listed = yaml.dump([value], Dumper=_Dumper, default_flow_style=True, width=MAX_BYTES)
    return listed.strip()[1:-1]
