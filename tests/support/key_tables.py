"""The tables of keys in docs/config.md, made from the schema. Run this file to rewrite them."""

import itertools
from pathlib import Path

from vdqn_lightning.config import Config
from vdqn_lightning.config.section import keys

PAGE = Path(__file__).parents[2] / "docs" / "config.md"
MARK = "<!-- Made from config/schema.py by: python tests/support/key_tables.py -->\n"


def _values(key):
    if key.allowed:
        return ", ".join(f"`{choice}`" for choice in key.allowed)
    if key.at_least is not None and key.at_most is not None:
        return f"{key.at_least:,} to {key.at_most:,}"
    bounds = (("≥", key.at_least), (">", key.above), ("≤", key.at_most))
    return ", ".join(f"{sign} {bound:,}" for sign, bound in bounds if bound is not None)


def current_page():
    """The page as it should be."""
    lines = []
    for section, members in itertools.groupby(
        keys(Config).items(), lambda item: item[0].rpartition(".")[0]
    ):
        lines += ["", f"### {section}", ""] if section else [""]
        lines += ["| key | default | values | meaning |", "|---|---|---|---|"]
        for name, key in members:
            cells = (f"`{name}`", f"`{key.default_text}`", _values(key), key.help)
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    prose, _ = PAGE.read_text("utf-8").split(MARK)
    return prose + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
