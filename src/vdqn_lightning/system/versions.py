"""The versions of the packages that results depend on."""

import platform
from importlib import metadata

_PACKAGES = ("vdqn-lightning", "torch", "lightning", "numpy", "gymnasium", "ale-py")


def package_versions() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in _PACKAGES}
    return {"python": platform.python_version(), **versions}
