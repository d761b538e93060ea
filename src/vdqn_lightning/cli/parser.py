"""jsonargparse, with short errors and a flag for every key of a config class."""

import itertools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import shtab
from jsonargparse import SUPPRESS, ArgumentParser, capture_parser

from vdqn_lightning.config.key import Key
from vdqn_lightning.config.loading import flatten
from vdqn_lightning.config.scalars import Plain
from vdqn_lightning.config.section import Section, SettingError, keys
from vdqn_lightning.core.errors import HelpShown, InputError, nearest
from vdqn_lightning.system.files import absolute

_NEGATIVE = re.compile(r"-\.?(\d|inf|nan)", re.I)


class Parser(ArgumentParser):
    def __init__(self, command: str, description: str) -> None:
        super().__init__(
            prog=f"vdqn {command}",
            usage="%(prog)s [options]",
            description=description,
            allow_abbrev=False,
            print_config=None,  # Ours prints the checked config.
        )

    def parse_args(self, args: Sequence[str]) -> Any:  # type: ignore[override]
        words: list[str] = []
        for word in args:
            # argparse would take -1e-3 for a flag, unless it is joined to its own.
            if words and re.fullmatch(r"--[^=]+", words[-1]) and _NEGATIVE.match(word):
                words[-1] += f"={word}"
            else:
                words.append(word)
        return super().parse_args(words)

    def parse_with_agent(self, arguments: Sequence[str]) -> Any:
        """Parse with `source` added, a trained agent. A typo in it need not wait for torch."""
        self.add_argument(
            "source",
            metavar="RUN_DIR|CHECKPOINT",
            help="A folder gives its best.ckpt, else last.ckpt.",
        ).complete = shtab.FILE
        options = self.parse_args(arguments)
        if not os.path.exists(absolute(options.source)):  # noqa: PTH110 - never raises
            raise InputError(f"{options.source} does not exist.")
        return options

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise HelpShown(status)

    def error(self, message: str, *_: Any, **__: Any) -> NoReturn:
        raise InputError(f"{message.rstrip('.')}. See `{self.prog} --help`.")


class Invocation(NamedTuple):
    sources: list[str]  # each --config, in order
    overrides: dict[str, Any]  # each --section.key
    options: Any  # the command's own arguments


def parse_settings(parser: Parser, section: type[Section], arguments: Sequence[str]) -> Invocation:
    """Parse with `--config`, `--print_config` and the keys of `section` added to `parser`.

    Flags are kept apart from files, so that a flag wins wherever it stands on the line. Their
    values stay text, because jsonargparse would import a class to check a `class_path`.
    """
    parser.add_argument(
        "--config",
        action="append",
        metavar="FILE|PRESET",
        help="Settings; a later file beats an earlier one, and a flag beats them all.",
    ).complete = shtab.FILE
    parser.add_argument("--print_config", action="store_true", help="Print the settings and exit.")
    own = re.findall(r"--\w+", parser.format_help())
    flags = {name: _help(key) for name, key in keys(section).items()}
    for flag in (argument.partition("=")[0] for argument in arguments):
        if flag.startswith("--") and flag not in own and flag[2:] not in flags:
            # This is an entry such as --env.kwargs.size, or a misspelling.
            try:
                flatten(section, {flag[2:]: None})
            except SettingError as error:
                hint = error.problem.removeprefix("is not a key.") or nearest(flag, own)
                raise InputError(
                    f"{flag[:80]} is not a flag.{hint or f' See `{parser.prog} --help`.'}"
                ) from None
            flags[flag[2:]] = SUPPRESS
    for title, names in itertools.groupby(flags, lambda name: name.rpartition(".")[0]):
        group = parser.add_argument_group(title or "settings")
        for name in names:
            group.add_argument(
                f"--{name}", dest=_dest(name), metavar="VALUE", default=SUPPRESS, help=flags[name]
            )
    options = parser.parse_args(arguments)
    overrides = {name: Plain(options[_dest(name)]) for name in flags if _dest(name) in options}
    return Invocation(options.config or [], overrides, options)


def _dest(name: str) -> str:
    return "key__" + name.replace(".", "__")  # jsonargparse would nest a dotted name.


def _help(key: Key) -> str:
    choices = f"One of {', '.join(key.allowed)}. " if key.allowed else ""
    return f"{key.help} {choices}Unless a file sets it: {key.default_text}.".replace("%", "%%")


def completion_script(commands: Mapping[str, Callable[..., int]], arguments: Sequence[str]) -> str:
    """What makes a shell complete the commands and their flags. `commands` holds each `main`."""
    if len(arguments) != 1 or arguments[0] not in shtab.SUPPORTED_SHELLS:
        raise InputError(f"--print_completion takes one of {', '.join(shtab.SUPPORTED_SHELLS)}.")
    root = ArgumentParser(prog="vdqn")
    subcommands = root.add_subcommands()
    for name, main in commands.items():
        parser = capture_parser(main, [])  # This stops `main` where it would start to parse.
        subcommands.add_subcommand(name, parser, help=parser.description)
    return root.get_completion_script(f"shtab-{arguments[0]}")
