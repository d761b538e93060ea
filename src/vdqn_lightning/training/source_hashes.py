"""The hashes that tell whether a user's code was edited between two runs, or during one."""

import hashlib
import sys
from pathlib import Path

import gymnasium as gym

from vdqn_lightning.config.schema import Config, named_code
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.messages import warn


def record_sources(folder: RunFolder, config: Config, env: object) -> None:
    """Call it once the modules are imported. A run on two versions holds both, joined by `+`."""
    hashes = folder.read_record()["source_hashes"] if folder.last.exists() else {}
    for module in sorted(_modules(config, env)):
        file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
        if file.is_file():  # A notebook has none.
            now = hashlib.sha256(file.read_bytes()).hexdigest()
            if not hashes.setdefault(module, now).endswith(now):
                warn(f"{module} was edited since this run last trained. It goes on with the edit.")
                hashes[module] += f"+{now}"
    folder.update_record(source_hashes=hashes)


def _modules(config: Config, env: object) -> set[str]:
    """Those that are named, and those that define what is named. Loggers decide no result."""
    named = (names for key, names in named_code(config).items() if key != "trainer.loggers")
    parts = [env]
    for module, _, name in (reference.partition(":") for names in named for reference in names):
        spec = gym.registry.get(name)
        parts += module, spec.entry_point if spec else getattr(sys.modules.get(module), name, None)
    parts = [getattr(part, "func", part) for part in parts]  # that of a partial
    return {p.split(":")[0] if isinstance(p, str) else getattr(p, "__module__", "") for p in parts}
