"""The files in configs/ that `vdqn fit` takes, by name."""

from vdqn_lightning.config.presets import presets

TASKS = {
    name: path for name, path in (presets(".") | presets("tasks")).items() if "tabular" not in name
}
METHODS = presets("methods")
OVERLAYS = METHODS | presets("modifiers")
PRESETS = TASKS | OVERLAYS
