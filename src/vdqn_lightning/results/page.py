"""`index.html`: one file, with no scripts, that asks for no other."""

import base64
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from vdqn_lightning.results.table import Table
from vdqn_lightning.results.wording import counted

if TYPE_CHECKING:
    from vdqn_lightning.results.canvas import Rendered

_MAX_OPEN_ROWS = 25  # A longer table starts folded.
_PIXELS_AN_INCH = 110
_MIN_PIXELS_AN_INCH = 58  # A figure that would be smaller than this scrolls sideways.

_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>vdqn report</title>
<link rel="icon" href="data:,">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white;
       max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h2 { font-size: 1.15rem; margin: 2.2rem 0 0.2rem; }
a { color: #005a8c; }
nav ol { columns: 20rem; column-gap: 2.5rem; font-size: 0.9rem; }
p { margin: 0.2rem 0 0.8rem; max-width: 60rem; color: #444; }
img { max-width: 100%; }
.conclusions { font-size: 1.05rem; max-width: 60rem; padding-left: 1.2rem; }
.conclusions li { margin-bottom: 0.4rem; }
.warnings { background: #fdf3e1; border-left: 4px solid #e69f00; padding: 0.6rem 1rem 0.6rem 2rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.85rem; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.55rem; vertical-align: top; }
td[style$="right"] { white-space: nowrap; }
td { min-width: 3.6rem; }
td:first-child { min-width: 5rem; }
tr { background: white; }
.verdicts tr > :last-child { position: sticky; right: 0; background: inherit; font-weight: 600;
                             box-shadow: -4px 0 4px -2px #bbb; }
th { border-bottom: 1px solid #1a1a1a; vertical-align: bottom; }
tbody tr:nth-child(even) { background: #f4f4f4; }
summary { cursor: pointer; }
@media (max-width: 36rem) { body { margin-top: 0; } .conclusions { font-size: 0.95rem; } }
</style>
</head>
<body>
<h1>vdqn report</h1>
"""


def page(
    introduction: str,
    conclusions: Sequence[str],
    warnings: Sequence[str],
    leading: Mapping[str, "Table | Rendered"],
    others: Mapping[str, "Table | Rendered"],
) -> str:
    """The tables and figures are by the names of their files, which need no escaping."""
    lines = [_HEAD, _list("conclusions", conclusions), f"<p>{escape(introduction)}</p>"]
    if warnings:
        lines.append(f'<p><a href="#warnings">{counted(len(warnings), "warning")}</a> below.</p>')
    lines += [_section(name, part) for name, part in leading.items()]
    if warnings:
        lines += ['<h2 id="warnings">Warnings</h2>', _list("warnings", warnings)]
    links = (f'<li><a href="#{name}">{escape(p.title)}</a></li>' for name, p in others.items())
    lines.append(f"<h2>Details</h2>\n<nav><ol>{''.join(links)}</ol></nav>")
    lines += [_section(name, part) for name, part in others.items()]
    return "\n".join([*lines, "</body>", "</html>", ""])


def _list(kind: str, sentences: Sequence[str]) -> str:
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)
    return f'<ul class="{kind}">{items}</ul>'


def _section(name: str, part: "Table | Rendered") -> str:
    if isinstance(part, Table):
        file, body = f"{name}.csv", f'<div class="scroll {name}">{part.html()}</div>'
        if len(part.cells) > _MAX_OPEN_ROWS:
            body = f"<details><summary>Show the {len(part.cells):,} rows</summary>{body}</details>"
    else:
        file, body = f"{name}.pdf", f'<div class="scroll">{_image(part)}</div>'
    caption = f"<p>{escape(part.caption)} File: <code>{file}</code>.</p>"
    return f'<h2 id="{name}">{escape(part.title)}</h2>\n{caption}\n{body}'


def _image(figure: "Rendered") -> str:
    image = f'<img alt="{escape(figure.title)}" src="{_address(figure.png)}"'
    image += f' width="{figure.inches * _PIXELS_AN_INCH:.0f}"'
    if not figure.narrow_png:
        return f'{image} style="min-width:{figure.inches * _MIN_PIXELS_AN_INCH:.0f}px">'
    narrow = f'<source media="(max-width: 36rem)" srcset="{_address(figure.narrow_png)}">'
    return f"<picture>{narrow}{image}></picture>"


def _address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
