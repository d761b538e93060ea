"""jsonargparse, with short errors and a flag for every key of a config class."""

import re
from typing import Any, NamedTuple, NoReturn

from jsonargparse import SUPPRESS, ArgumentParser

from vdqn_lightning.config.dotted import flatten
from vdqn_lightning.config.key import Key
from vdqn_lightning.config.presets import listing
from vdqn_lightning.config.scalars import Plain
from vdqn_lightning.config.section import Section, keys
from vdqn_lightning.core.errors import HelpShown, InputError


class Parser(ArgumentParser):
    def __init__(self, command: str, description: str, presets: tuple[str, ...] = ()) -> None:
        """The help ends with the presets of the kinds in `presets`."""
        self._presets = presets
        # Our own --print_config prints the checked config.
        super().__init__(
            prog=f"vdqn {command}", description=description, allow_abbrev=False, print_config=None
        )

    def format_help(self, *formatter: Any, **named: Any) -> str:
        text = super().format_help(*formatter, **named)
        return f"{text}\n{listing(self._presets)}\n" if self._presets else text

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise HelpShown(status)

    def error(self, message: str, *_: Any, **__: Any) -> NoReturn:
        raise InputError(f"{message.rstrip('.')}. See `{self.prog} --help`.")


class Invocation(NamedTuple):
    sources: list[str]  # each --config, in order
    overrides: dict[str, Any]  # each --section.key
    options: Any  # the command's own arguments


def parse_settings(parser: Parser, section: type[Section], arguments: list[str]) -> Invocation:
    """Parse with `--config`, `--print_config` and the keys of `section` added to `parser`.

    Flags are kept apart from files, so that a flag wins wherever it stands on the line. Their
    values stay text, because jsonargparse would import a class to check a `class_path`.
    """
    parser.add_argument(
        "--config",
        action="append",
        metavar="FILE|PRESET",
        help="Settings; a later file beats an earlier one, and a flag beats them all.",
    )
    parser.add_argument("--print_config", action="store_true", help="Print the settings and exit.")
    own = ["--help", *re.findall(r"--\w+", parser.format_usage())]
    parser.usage = "%(prog)s [options]"
    flags = {name: _help(key) for name, key in keys(section).items()}
    words: list[str] = []
    for word in arguments:
        if word.startswith("--") and (flag := word.partition("=")[0]) not in [*own, "--"]:
            flatten(section, {flag[2:]: None})  # This refuses a misspelling,
            flags.setdefault(flag[2:], SUPPRESS)  # but not an entry such as --env.kwargs.size.
        if words and words[-1][2:] in flags and re.match(r"-\.?(\d|inf)", word):
            words[-1] += f"={word}"  # Apart, argparse would take -1e-3 for a flag.
        else:
            words.append(word)
    # jsonargparse would nest a dotted name.
    places = {name: "key__" + name.replace(".", "__") for name in flags}
    add = parser.add_argument_group("settings").add_argument
    for name, place in places.items():
        add(f"--{name}", dest=place, metavar="VALUE", default=SUPPRESS, help=flags[name])
    options = parser.parse_args(words)
    overrides = {name: Plain(options[place]) for name, place in places.items() if place in options}
    return Invocation(options.config or [], overrides, options)


def _help(key: Key) -> str:
    choices = f"One of {', '.join(key.allowed)}. " if key.allowed else ""
    return f"{key.help} {choices}Unless a file sets it: {key.default_text}.".replace("%", "%%")
