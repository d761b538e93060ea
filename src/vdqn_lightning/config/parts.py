"""What a method resets of the task below it, and which flags it has a use for.

A key that the schema gives a `part` belongs to the method. A file with `keeps:` sets each such key
back to its default, unless it lists the key or its part there. All other keys belong to the
learner, and stay as the task has them.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from vdqn_lightning.config.algorithms import ALGORITHMS
from vdqn_lightning.config.dotted import Settings, key_name
from vdqn_lightning.config.key import code_name
from vdqn_lightning.config.layer import Layer, merged
from vdqn_lightning.config.scalars import infer, shown
from vdqn_lightning.config.schema import Config
from vdqn_lightning.config.section import SettingError, keys
from vdqn_lightning.core.errors import InputError, nearest

METHOD_KEYS = {name: key for name, key in keys(Config).items() if key.part}
# Beside σ, these parts are a kind of network, which all methods then share. In a task without σ,
# they are its way of exploring.
_SHARED_BESIDE_SIGMA = ("heads", "noisy")
# Whether a part is at work. A part that is not listed is, if any of its keys is off its default.
_IS_ON: dict[str, Callable[[Settings], Any]] = {
    "identity": lambda _: False,  # A flag never changes these, which define the method.
    "sigma": lambda values: _has_sigma(values),
    "acting": lambda values: _has_sigma(values) and values["explore.c"],
    "epsilon": lambda values: values["explore.epsilon_start"] or values["explore.epsilon_end"],
    "heads": lambda values: values["network.heads"] > 1,
}


def kept_keys(names: list[Any]) -> frozenset[str]:
    """The keys that a file's `keeps:` stands for."""
    known = [*dict.fromkeys(str(key.part) for key in METHOD_KEYS.values()), *METHOD_KEYS]
    for name in (name for name in names if name not in known):
        hint = nearest(str(name), known)
        raise SettingError("keeps", f"takes a method's parts and keys, not {shown(name)}.{hint}")
    return frozenset(n for n, key in METHOD_KEYS.items() if n in names or key.part in names)


def algorithm_of(layers: list[Layer]) -> str:
    """That of the task and the flags. A method chooses it only if no task lies below it."""
    choosers = [*layers[:1], *(layer for layer in layers if not layer.is_method)]
    named = [layer for layer in choosers if "algorithm" in layer.values]
    return str(_typed("algorithm", named[-1].values if named else {}))


def with_resets(layers: list[Layer]) -> list[Layer]:
    """The layers for the config's algorithm, with the defaults that a method restores below it."""
    algorithm = algorithm_of(layers)
    stack: list[Layer] = []
    for layer in layers:
        if not layer.counts_under(algorithm):
            continue
        if not suits(layer, algorithm):
            raise InputError(
                f"{layer.origin}This method is for algorithm {layer.values['algorithm']}, and does "
                f"not fit the task, whose algorithm is {algorithm}. That one's baseline is "
                f"{ALGORITHMS[algorithm].baseline}."
            )
        if layer.keeps is not None:
            stack = _with_method(stack, layer, layer.keeps)
        elif "run.label" in layer.values:  # A grid's method and point go with their label.
            stack += [Layer({"run.method": None, "run.point": {}}), layer]
        else:
            stack.append(layer)
    return stack


def suits(layer: Layer, algorithm: str) -> bool:
    """A method that states an algorithm works with no other."""
    is_bound = layer.is_method and "algorithm" in layer.values
    return not is_bound or _typed("algorithm", layer.values) == algorithm


def _with_method(below: list[Layer], method: Layer, keeps: frozenset[str]) -> list[Layer]:
    had_sigma = _has_sigma(_method_values(below))
    # A method replaces an earlier one, unless it is a variant of whatever σ it is laid over.
    if not (had_sigma and _keys_of("sigma") <= keeps):
        below = [layer for layer in below if not layer.is_method]
    task = _method_values(below)
    if not _has_sigma(task):  # Then its other exploration keys replace σ, and are not kept.
        keeps &= _keys_of("epsilon")
    if _is_on("epsilon", task) and _has_sigma(task) != _has_sigma(_method_values([method])):
        # That ε was chosen to suit σ, or the lack of it.
        keeps -= _keys_of("epsilon")
    shared = _keys_of(*_SHARED_BESIDE_SIGMA) if had_sigma and _has_sigma(task) else set()
    reset = METHOD_KEYS.keys() - keeps - shared
    reset |= {
        n for n, key in keys(Config).items() if key.chosen_for in reset and task[key.chosen_for]
    }
    # For a key that the method keeps, its own value counts only where the task has made no choice.
    chosen = {name for name in keeps if not METHOD_KEYS[name].is_default(task[name])}
    own = {name: value for name, value in method.values.items() if name not in chosen}
    defaults = {name: keys(Config)[name].default for name in sorted(reset)}
    return [*below, replace(method, values=defaults), replace(method, values=own)]


def has_use_for(name: str, flags: Settings, task: list[Layer], method: list[Layer]) -> bool:
    """Whether the method keeps the key `name` from the task, or has the key's part at work.

    It has no use for flags that would turn off a part that it sets up itself.
    """
    owner = key_name(name)
    if owner != name:  # An argument goes to the methods that have a class there.
        has_class = code_name(_method_values(with_resets([*task, *method]))[owner])
        return bool(has_class) or (owner in flags and has_use_for(owner, flags, task, method))
    was_on, is_on, is_own = _effect(name, flags, task, method)
    if is_own and was_on:
        return is_on
    # A file without `keeps:` keeps whatever it does not set.
    return was_on or all(
        name not in layer.values if layer.keeps is None else name in layer.keeps for layer in method
    )


def turns_on(name: str, flags: Settings, task: list[Layer], method: list[Layer]) -> bool:
    """Whether the flags give the method the part of `name`, which it has not turned off itself."""
    _, is_on, is_own = _effect(name, flags, task, method)
    return is_on and not is_own


def _effect(
    name: str, flags: Settings, task: list[Layer], method: list[Layer]
) -> tuple[bool, bool, bool]:
    """Whether the key's part is on without the flags and with them, and whether the method sets
    any of its keys.
    """
    part = str(METHOD_KEYS[key_name(name)].part)
    of_part = {flag: value for flag, value in flags.items() if flag in _keys_of(part)}
    stack = with_resets([*task, *method])
    was_on, is_on = (_is_on(part, _method_values(s)) for s in (stack, [*stack, Layer(of_part)]))
    return was_on, is_on, any(_keys_of(part) & layer.values.keys() for layer in method)


def _is_on(part: str, values: Settings) -> bool:
    if part in _IS_ON:
        return bool(_IS_ON[part](values))
    return not all(METHOD_KEYS[name].is_default(values[name]) for name in _keys_of(part))


def _has_sigma(values: Settings) -> bool:
    return bool(values["loss.sigma"] != "none")


def _keys_of(*parts: str) -> set[str]:
    return {name for name, key in METHOD_KEYS.items() if key.part in parts}


def _method_values(layers: list[Layer]) -> Settings:
    settings = merged(Config, layers)
    try:
        return {name: _typed(name, settings) for name in METHOD_KEYS}
    except SettingError as error:
        origin = [layer.origin for layer in layers if error.key in layer.values][-1]
        raise InputError(f"{origin}{error}") from None


def _typed(name: str, settings: Settings) -> Any:
    """The value as a config would hold it. The layers may not make a whole config yet."""
    key = keys(Config)[name]
    try:
        return infer(key.read(settings[name])) if name in settings else key.default
    except ValueError as error:
        raise SettingError(name, str(error)) from None
