"""YAML in and out. Reading is bounded, and leaves unquoted scalars for their keys to interpret."""

import re
from pathlib import Path
from typing import Any

import yaml

from vdqn_lightning.config.scalars import Plain, shown
from vdqn_lightning.core.errors import InputError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_ALIASES = 200
MAX_VALUES = 20_000  # with every alias written out
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_TAG = re.compile(r"!plain|tag:yaml\.org,2002:(str|int|float|bool|seq|map)")
# A tuple, with any tuples inside it, as an item within [] or {}.
_TUPLE = re.compile(r"\((?:[^()\n]|\([^()\n]*\))*\)(?=\s*[,:\]}])")
# Text that we could read back as something else, such as 1e6, 5K or None.
_AMBIGUOUS = r"(?![A-Za-z_/][\w./:-]*\Z)|(?i:none|null|true|false|yes|no|on|off|nan|inf|infinity)\Z"


def read_mapping(path: Path, *, may_be_empty: bool = True) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not (may_be_empty or content.strip()):
        raise InputError(f"{path} is empty: it holds no settings.")
    if not isinstance(tree := parse(content, str(path)) or {}, dict):
        raise InputError(f"{path} must hold `key: value` lines, not {shown(tree)}.")
    return tree


def parse(content: bytes | str, origin: str) -> Any:
    """A tree of dicts, lists, `str` (quoted) and `Plain` (unquoted)."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{origin} is larger than the limit of {MAX_BYTES // 1024} KiB.")
    try:
        trees = list(yaml.load_all(content, _Loader))
    except yaml.reader.ReaderError as error:
        raise InputError(f"{origin} is not text ({error.reason}). Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{origin}, line {line}: not valid YAML: {error.problem}. If it looks right, "
            "put plain spaces in place of tabs and no-break spaces."
        ) from None
    except RecursionError:
        raise InputError(f"{origin} is {_TOO_DEEP}.") from None
    except (ValueError, OverflowError) as error:  # ours, or PyYAML's on "\UFFFFFFFF"
        raise InputError(f"{origin} cannot be read: {error}.") from None
    if any(trees[1:]):
        raise InputError(f"{origin} holds a second document; remove the `---`.")
    return trees[0] if trees else None


def _require(condition: object, node: Any, problem: str) -> None:
    if not condition:
        raise ValueError(f"line {node.start_mark.line + 1}: {problem}")


class _Loader(yaml.BaseLoader):
    aliases = values = 0

    def scan_plain(self) -> Any:
        """Within [] or {}, YAML would end `(2, 2)` at its comma."""
        if not (self.flow_level and (found := _TUPLE.match(self.buffer, self.pointer))):
            return super().scan_plain()
        start = self.get_mark()
        self.forward(len(found[0]))
        return yaml.ScalarToken(found[0], True, start, start)

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.aliases += self.check_event(yaml.AliasEvent)
        node = super().compose_node(parent, index)
        _require(self.aliases <= MAX_ALIASES, node, f"more than the limit of {MAX_ALIASES} aliases")
        return node

    def construct_document(self, node: Any, depth: int = 0) -> Any:
        """The value of `node`, with every alias written out."""
        self.values += 1
        _require(self.values <= MAX_VALUES, node, f"more than the limit of {MAX_VALUES:,} values")
        _require(depth <= MAX_DEPTH, node, _TOO_DEEP)
        _require(_TAG.fullmatch(node.tag), node, f"the tag {shown(node.tag)} is not allowed")
        if isinstance(node, yaml.ScalarNode):
            # JSON escapes an emoji as two halves, which PyYAML leaves apart.
            text = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            return text if node.tag.endswith("str") else Plain(text)
        if isinstance(node, yaml.SequenceNode):
            return [self.construct_document(item, depth + 1) for item in node.value]
        tree: dict[str, Any] = {}
        for pair in node.value:
            key, value = (self.construct_document(part, depth + 1) for part in pair)
            _require(isinstance(key, str), pair[0], "a key must be a name")
            _require(key not in tree, pair[0], f"the key {shown(key)} is repeated; keep one")
            tree[key] = value
        merged = tree.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            _require(isinstance(source, dict), node, "`<<` can merge only mappings")
            tree = source | tree
        return tree


class _Dumper(yaml.SafeDumper):
    """Quotes the text that a resolver would give another tag."""


_Loader.add_implicit_resolver("!plain", re.compile(""), None)
_Dumper.add_implicit_resolver("!plain", re.compile(_AMBIGUOUS), None)
_Dumper.add_representer(Plain, _Dumper.represent_str)
_Dumper.add_representer(tuple, lambda dumper, value: dumper.represent_scalar("!plain", repr(value)))


def dump(tree: object, **style: Any) -> str:
    return str(yaml.dump(tree, Dumper=_Dumper, sort_keys=False, allow_unicode=True, **style))
