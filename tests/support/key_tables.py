"""The tables of keys in docs/config.md, made from the schema. Run this file to rewrite them."""

import itertools
from pathlib import Path

from vdqn_lightning.config import Config
from vdqn_lightning.config.section import keys

PAGE = Path(__file__).parents[2] / "docs" / "config.md"
MARK = "<!-- Made from config/schema.py by: python tests/support/key_tables.py -->\n"


def _values(rule):
    if rule.allowed:
        return ", ".join(f"`{choice}`" for choice in rule.allowed)
    if rule.at_least is not None and rule.at_most is not None:
        return f"{rule.at_least:,} to {rule.at_most:,}"
    bounds = (("≥", rule.at_least), (">", rule.above), ("≤", rule.at_most))
    return ", ".join(f"{sign} {bound:,}" for sign, bound in bounds if bound is not None)


def current_page():
    """The page as it should be."""
    lines = []
    for section, members in itertools.groupby(
        keys(Config).values(), lambda key: key.name.rpartition(".")[0]
    ):
        lines += ["", f"### {section}", ""] if section else [""]
        lines += ["| key | default | values | meaning |", "|---|---|---|---|"]
        for key in members:
            cells = (f"`{key.name}`", f"`{key.default_text}`", _values(key.rule), key.rule.help)
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    prose, _ = PAGE.read_text("utf-8").split(MARK)
    return prose + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
