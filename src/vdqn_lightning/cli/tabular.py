"""`vdqn tabular`."""

import signal
from typing import NoReturn

from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.tabular import load_tabular_config, run_tabular
from vdqn_lightning.tabular.config import TabularConfig


def main(arguments: list[str]) -> int:
    parser = Parser("tabular", "Run tabular Variance Estimation on three-action CartPole.")
    invocation = parse_settings(parser, TabularConfig, arguments)
    config = load_tabular_config(*invocation.sources, overrides=invocation.overrides)
    if invocation.options.print_config:
        print(config.to_yaml(), end="")
        return 0
    previous = signal.signal(signal.SIGTERM, _stop)
    try:
        print(run_tabular(config).summary)
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _stop(signal_number: int, _frame: object) -> NoReturn:
    raise Stopped(signal_number)
