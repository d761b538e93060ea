"""A method, as `--methods` names it: a preset or a file."""

from dataclasses import replace

from vdqn_lightning.config import parts
from vdqn_lightning.config.algorithms import ALGORITHMS
from vdqn_lightning.config.layer import Layer
from vdqn_lightning.config.loading import build, read_file
from vdqn_lightning.config.presets import Source
from vdqn_lightning.config.schema import Config, UncheckedConfig


def read_method(source: Source, algorithm: str) -> list[Layer]:
    """Its layers under this algorithm. A file that gives no label is labelled by its name."""
    layers = [layer for layer in read_file(Config, source) if layer.counts_under(algorithm)]
    *presets, own = layers
    assert own.file
    return [*presets, replace(own, values={"run.label": own.file.stem} | own.values)]


def method_labels(source: Source) -> list[str]:
    """The labels that the method's runs may have, one for each algorithm that it suits."""
    labels = []
    for algorithm in ALGORITHMS:
        method = read_method(source, algorithm)
        if all(parts.suits(layer, algorithm) for layer in method):
            # The rest of it may make sense only over a task.
            naming = [replace(layer, values=_naming(layer)) for layer in method]
            labels.append(build(UncheckedConfig, [Layer({"algorithm": algorithm}), *naming]).label)
    return list(dict.fromkeys(labels))


def _naming(layer: Layer) -> dict[str, object]:
    return {k: v for k, v in layer.values.items() if k in ("run.label", "loss.sigma")}
