"""jsonargparse, with short errors and a flag for every key of a config class."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from jsonargparse import ArgumentParser

from vdqn_lightning.config.loading import flatten
from vdqn_lightning.config.scalars import Plain
from vdqn_lightning.config.section import Key, Section, SettingError, keys
from vdqn_lightning.core.errors import InputError, nearest

_NEGATIVE = re.compile(r"-\.?(\d|inf|nan)", re.I)


class Parser(ArgumentParser):
    """Add arguments without `type=`: they stay text, for `config.scalars` to read."""

    def __init__(self, command: str, description: str) -> None:
        super().__init__(
            prog=f"vdqn {command}",
            usage="%(prog)s [options]",
            description=description,
            allow_abbrev=False,
            print_config=None,  # ours prints the checked config
        )
        # argparse knows -1 and -0.5 for values, but takes -1e-3 and -1M for flags.
        self._negative_number_matcher = _NEGATIVE

    def error(self, message: str, *_: Any, **__: Any) -> NoReturn:
        raise InputError(f"{message.rstrip('.')}. See `{self.prog} --help`.")


@dataclass(frozen=True)
class Invocation:
    sources: list[str]  # each --config, in order
    overrides: dict[str, Any]  # each --section.key
    options: Any  # the command's own arguments


def parse_settings(parser: Parser, section: type[Section], arguments: Sequence[str]) -> Invocation:
    """Parse with `--config`, `--print_config` and the keys of `section` added to `parser`.

    Flags are kept apart from files, so that a flag wins wherever it stands on the line.
    """
    parser.add_argument(
        "--config",
        action="append",
        metavar="FILE|PRESET",
        help="Settings; a later file beats an earlier one, and a flag beats them all.",
    )
    parser.add_argument("--print_config", action="store_true", help="Print the settings and exit.")
    flags = {name: _help(key) for name, key in keys(section).items()}
    own = {flag for action in parser._actions for flag in action.option_strings}
    for argument in arguments:
        flag = argument.partition("=")[0]
        if flag.startswith("--") and flag not in own and flag[2:] not in flags:
            # An entry such as --env.kwargs.size, or a misspelling, which this refuses by name.
            try:
                flatten(section, {flag[2:]: None})
            except SettingError as error:
                hint = error.problem.removeprefix("is not a key.") or nearest(flag, own)
                raise InputError(
                    f"{flag[:80]} is not a flag.{hint or f' See `{parser.prog} --help`.'}"
                ) from None
            flags[flag[2:]] = argparse.SUPPRESS
    for name, help_text in flags.items():
        parser.add_argument(
            f"--{name}",
            dest=_dest(name),
            metavar="VALUE",
            default=argparse.SUPPRESS,
            help=help_text,
        )
    options = parser.parse_args(list(arguments))
    overrides = {name: Plain(options[_dest(name)]) for name in flags if _dest(name) in options}
    return Invocation(options.config or [], overrides, options)


def _dest(name: str) -> str:
    return "key__" + name.replace(".", "__")  # jsonargparse would nest a dotted name


def _help(key: Key) -> str:
    choices = f"One of {', '.join(key.rule.allowed)}. " if key.rule.allowed else ""
    text = f"{key.rule.help} {choices}Unless a file sets it: {key.default_text}."
    return text.replace("%", "%%")  # argparse formats it
