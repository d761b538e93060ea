"""The limits that a container or a scheduler's job sets on this process."""

from collections.abc import Iterator
from pathlib import Path

MEMBERSHIP, ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in the files of these names, for each group above us that sets a limit."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2, version 1
            for level in (Path(group), *Path(group).parents):
                files = (ROOT / controllers / level.relative_to("/") / name for name in names)
                words = [word for f in files if f.exists() for word in f.read_text().split()]
                if words and all(map(str.isdigit, words)):  # No limit reads `max` or -1.
                    yield list(map(int, words))
