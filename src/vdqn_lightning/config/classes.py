"""Keys that list classes with their arguments, such as `trainer.callbacks`."""

from typing import Any

from vdqn_lightning.config.scalars import infer, shown
from vdqn_lightning.config.section import PLUGIN, SettingError


def class_entries(key: str, entries: tuple[Any, ...]) -> tuple[dict[str, Any], ...]:
    return tuple(_entry(key, entry) for entry in entries)


def _entry(key: str, entry: object) -> dict[str, Any]:
    """Any accepted spelling as `{class_path: "module:Class", init_args: {...}}`."""
    try:
        given = infer({"class_path": entry} if isinstance(entry, str) else entry)
    except ValueError as error:
        raise SettingError(key, str(error)) from None
    if isinstance(given, dict) and given.keys() <= {"class_path", "init_args"}:
        path, arguments = str(given.get("class_path")), given.get("init_args") or {}
        if ":" not in path:  # LightningCLI's spelling, module.Class
            path = ":".join(path.rsplit(".", 1))
        if PLUGIN.fullmatch(path) and isinstance(arguments, dict):
            return {"class_path": path, "init_args": arguments}
    raise SettingError(
        key,
        "takes `module:Class` or `{class_path: module:Class, init_args: {...}}`, "
        f"not {shown(given)}",
    )
