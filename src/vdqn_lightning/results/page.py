"""`index.html`: one file, with no scripts, that asks for no other."""

import base64
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from vdqn_lightning.results.table import Table

if TYPE_CHECKING:
    from vdqn_lightning.results.canvas import Rendered

_FOLDED = {"scores", "runs"}  # a row a run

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
.warnings { background: #fdf3e1; border-left: 4px solid #e69f00; padding: 0.6rem 1rem 0.6rem 2rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.85rem; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.55rem; vertical-align: top; }
td[style$="right"] { white-space: nowrap; }
td:first-child { min-width: 8rem; }
th { border-bottom: 1px solid #1a1a1a; vertical-align: bottom; }
tbody tr:nth-child(even) { background: #f4f4f4; }
summary { cursor: pointer; }
</style>
</head>
<body>
<h1>vdqn report</h1>
"""


def page(lead: str, warnings: Sequence[str], parts: Mapping[str, "Table | Rendered"]) -> str:
    """`parts` are by the names of their files, which need no escaping."""
    lines = [_HEAD, f"<p>{escape(lead)}</p>"]
    if warnings:
        items = "".join(f"<li>{escape(warning)}</li>" for warning in warnings)
        lines.append(f'<ul class="warnings">{items}</ul>')
    links = (f'<li><a href="#{name}">{escape(p.title)}</a></li>' for name, p in parts.items())
    lines.append(f"<nav><ol>{''.join(links)}</ol></nav>")
    for name, part in parts.items():
        if isinstance(part, Table):
            file, body = f"{name}.csv", f'<div class="scroll">{part.html()}</div>'
            if name in _FOLDED:
                body = f"<details><summary>Show the table</summary>{body}</details>"
        else:
            source = f"data:image/png;base64,{base64.b64encode(part.png).decode()}"
            file, body = f"{name}.pdf", f'<img alt="{escape(part.title)}" src="{source}">'
        lines += [
            f'<h2 id="{name}">{escape(part.title)}</h2>',
            f"<p>{escape(part.caption)} File: <code>{file}</code>.</p>",
            body,
        ]
    return "\n".join([*lines, "</body>", "</html>", ""])
