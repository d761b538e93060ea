"""The hashes that tell whether a user's code was edited between two runs, or during one."""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import gymnasium as gym

from vdqn_lightning.config.schema import Config, named_code
from vdqn_lightning.core.errors import RunError
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.messages import warn
from vdqn_lightning.system.own_modules import is_own, module_of, source_file, with_imports

_ENVIRONMENT_KEYS = ("env.id", "env.wrappers")
_first_hashes: dict[str, tuple[object, str]] = {}  # by module, with the spec that it was loaded by


@contextmanager
def recording_sources(
    folder: RunFolder, config: Config, env: object, modules_before: set[str]
) -> Iterator[None]:
    """Enter it once the named modules are imported. `modules_before` were loaded before the run.

    A run that has trained on two versions of a module holds both hashes, joined by `+`.
    """
    named = {key: _defining(names) for key, names in named_code(config).items()}
    of_loggers = with_imports(named.pop("trainer.loggers", set()))  # They decide no result.
    made_by = {module_of(env), *filter(is_own, _defining([f":{config.env.id}"]))}
    of_environment = with_imports(made_by.union(*(named.pop(k, ()) for k in _ENVIRONMENT_KEYS)))
    of_method = with_imports(set().union(*named.values())) - of_environment

    def hashes_now() -> dict[str, str]:
        loaded = filter(is_own, set(sys.modules) - modules_before - of_loggers)
        files = {name: source_file(name) for name in sorted({*of_environment, *of_method, *loaded})}
        return {name: _hash(name, file) for name, file in files.items() if file}

    hashes = folder.read_record()["source_hashes"] if folder.last.exists() else {}
    for module, now in hashes_now().items():
        if not hashes.setdefault(module, now).endswith(now):
            warn(f"{module} was edited since this run last trained. It goes on with the edit.")
            hashes[module] += f"+{now}"
    folder.update_record(source_hashes=hashes, method_modules=sorted(of_method & hashes.keys()))
    try:
        yield
    finally:
        with suppress(OSError, RunError):  # The run's own error is the one to report.
            folder.update_record(source_hashes=hashes_now() | hashes)  # with any that came late


def _hash(module: str, file: Path) -> str:
    """A loaded module keeps the hash that it had at first, since an edit reaches it only by a
    reload, which gives it a new spec.
    """
    spec = inspect.getattr_static(sys.modules.get(module), "__spec__", None)
    if spec is None or _first_hashes.get(module, (None, ""))[0] is not spec:
        _first_hashes[module] = spec, hashlib.sha256(file.read_bytes()).hexdigest()
    return _first_hashes[module][1]


def _defining(references: list[str]) -> set[str]:
    """For each `module:name`, that module and the one that defines the name or registered id."""
    modules = set()
    for module, _, name in (reference.partition(":") for reference in references):
        spec = gym.registry.get(name)
        part = spec.entry_point if spec else getattr(sys.modules.get(module), name, None)
        modules |= {module, part.partition(":")[0] if isinstance(part, str) else module_of(part)}
    return modules
