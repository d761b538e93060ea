"""The user's own modules: those that are not Python's, vdqn's or an installed package's."""

import ast
import functools
import importlib.util
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_NOT_OWN = [Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1]]
_INSTALLED = {"site-packages", "dist-packages"}


def source_file(name: str) -> Path | None:
    """That of a module, loaded or not. Nothing is imported. A notebook has none."""
    origin, parent = None, name.rpartition(".")[0]
    with suppress(ImportError, AttributeError, ValueError):
        if name in sys.modules:
            origin = inspect.getattr_static(sys.modules[name], "__file__")
        elif (not parent or parent in sys.modules) and (spec := importlib.util.find_spec(name)):
            origin = spec.origin
    return Path(origin) if isinstance(origin, str) and Path(origin).is_file() else None


def is_own(name: str) -> bool:
    file = source_file(name)
    if file is None or _INSTALLED.intersection(file.parts):
        return False
    return not any(map(file.resolve().is_relative_to, _NOT_OWN))


def module_of(value: object) -> str:
    """The name of a module, or of the one that defines a function, a class or an instance's."""
    value = value.func if isinstance(value, functools.partial) else value
    if inspect.ismodule(value):
        return value.__name__
    is_defined = inspect.isroutine(value) or inspect.isclass(value)
    return str(getattr(value if is_defined else type(value), "__module__", ""))


def with_imports(names: set[str]) -> set[str]:
    """These modules, and all of the user's own that they import, directly or through others."""
    found, unread = set(names), [name for name in names if name == "__main__" or is_own(name)]
    while unread:
        new = set(filter(is_own, set(_imported_by(unread.pop())) - found))
        found |= new
        unread += new
    return found


def _imported_by(name: str) -> Iterator[str]:
    """Names that may be modules. Statements inside functions count, which may not have run yet."""
    yield name.rpartition(".")[0]
    yield from map(module_of, list(getattr(sys.modules.get(name), "__dict__", {}).values()))
    if (file := source_file(name)) is None:
        return
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    with suppress(OSError, SyntaxError, ValueError, ImportError):  # compiled, or being edited
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
