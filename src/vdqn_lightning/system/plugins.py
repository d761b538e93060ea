"""Users' own code, named in a config as `module:name`."""

import copy
import functools
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from vdqn_lightning.config.key import ClassSpec, code_name
from vdqn_lightning.core.errors import InputError, describe, locate, nearest


def search_current_folder() -> None:
    """Let imports find this folder's modules, even after a simulator has changed folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def import_module(key: str, module: str) -> ModuleType:
    """Import from the installed packages or, after them, the current folder."""
    search_current_folder()
    try:
        return importlib.import_module(module)
    except Exception as error:
        raise InputError(f"{key}: cannot import {module} ({describe(error)}).") from error


def import_callable(key: str, reference: str | ClassSpec) -> Any:
    """The function or class that `key` names, with its own copy of any `init_args` bound."""
    if isinstance(reference, dict):
        found = import_callable(key, reference["class_path"])
        arguments = copy.deepcopy(reference["init_args"])
        return functools.partial(found, **arguments) if arguments else found
    module_name, _, name = reference.partition(":")
    module = import_module(key, module_name)
    found = getattr(module, name, None)
    if not callable(found):
        raise InputError(
            f"{key}: {module_name} has no function or class {name}.{nearest(name, dir(module))}"
        )
    return found


def import_function(key: str, reference: str | ClassSpec) -> Any:
    """As `import_callable`, but a class is built, and its instance is the function."""
    found = import_callable(key, reference)
    if not isinstance(getattr(found, "func", found), type):
        return found
    try:
        return found()
    except Exception as error:
        raise InputError(f"{key}: cannot build {code_name(reference)}: {locate(error)}") from error
