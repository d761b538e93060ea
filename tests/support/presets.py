"""The files in configs/ that `vdqn fit` takes, by name."""

from vdqn_lightning.config import yaml_io
from vdqn_lightning.config.loading import presets_folder

PRESETS = {
    path.stem: yaml_io.read_mapping(path)
    for path in sorted(presets_folder().glob("*.yaml"))
    if path.stem != "cartpole_tabular"
}
OVERLAYS = [name for name, tree in PRESETS.items() if "id" not in tree.get("env", {})]
