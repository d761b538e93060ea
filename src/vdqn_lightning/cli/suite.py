"""`vdqn suite`"""

import shlex

from vdqn_lightning.cli.parser import Parser, parse_settings
from vdqn_lightning.config import yaml_io
from vdqn_lightning.suite.config import SuiteFile
from vdqn_lightning.suite.plan import load_suite
from vdqn_lightning.system.messages import say


def main(arguments: list[str]) -> int:
    parser = Parser(
        "suite",
        "Run games × methods × seeds, here or on Slurm. Run it again to go on with what has not "
        "finished. A key of `vdqn fit` applies to every run.",
        ("suites",),
    )
    parser.add_argument("--dry_run", action="store_true", help="List the runs and what they need.")
    call = parse_settings(parser, SuiteFile, arguments)
    suite = load_suite(call.sources, call.overrides)
    if call.options.print_config:
        print(yaml_io.dump({run.name: run.config.to_dict() for run in suite.runs}), end="")
        return 0

    from vdqn_lightning.suite import driver

    if call.options.dry_run:
        driver.dry_run(suite)
        return 0
    if not driver.run_suite(suite):
        return 1
    say(f"For tables and figures: vdqn report {shlex.quote(str(suite.root))} --out report")
    return 0
