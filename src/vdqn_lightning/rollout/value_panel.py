"""Q ± σ for each action, drawn beside a picture of the game."""

import math
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vdqn_lightning.agents.learner import Policy
from vdqn_lightning.core.spec import Array
from vdqn_lightning.envs.environment import Environment

MAX_ROWS = 18  # Atari's most
WHITE, GREY, DARK = (252, 252, 255), (180, 180, 170), (72, 72, 85)
BLUE, ORANGE = (72, 180, 255), (252, 144, 0)
WIDTH = 400  # this and the other lengths are in pixels
_MIN_GAME_SIDE, _HEADER, _FOOTER, _MARGIN = 320, 56, 48, 10
_MIN_ROW_HEIGHT, _MAX_ROW_HEIGHT = 16, 64
_NAME_CHARACTERS = 16
_AXIS_SHRINKING = 0.97  # a step. It widens at once and narrows slowly, so that it does not flicker


class ValuePanel:
    """Call it once a step of one episode. `c` weighs σ, as in Eq. 10."""

    def __init__(self, policy: Policy, c: float) -> None:
        self._policy = policy
        self._c = c
        # Pillow's own font has no σ.
        font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
        self._font = ImageFont.truetype(font, 13)
        self._half_width = 0.0  # of the axis, in units of Q
        self._changed_steps = 0

    def __call__(self, env: Environment, picture: Array) -> Array:
        """`picture` [height, width, 3] shows `env` as it is now. Even sizes stay even."""
        actions, q, sigma = self._policy.alternatives(env.observation)
        allowed = np.ones(len(q), bool) if env.action_mask is None else env.action_mask
        spread = np.zeros_like(q) if sigma is None else sigma
        ranked = np.argsort(np.where(allowed, -q, np.inf), kind="stable")
        greedy = int(ranked[0])
        optimistic = int(np.where(allowed, q + self._c * spread, -np.inf).argmax())
        self._changed_steps += optimistic != greedy
        shown = sorted(list(dict.fromkeys([optimistic, *ranked[:MAX_ROWS].tolist()]))[:MAX_ROWS])

        factor = math.ceil(_MIN_GAME_SIDE / max(picture.shape[:2]))
        game = Image.fromarray(picture.repeat(factor, 0).repeat(factor, 1))
        height = max(game.height, _HEADER + _FOOTER + _MIN_ROW_HEIGHT * len(shown))
        panel = Image.new("RGB", (WIDTH, height))
        draw = ImageDraw.Draw(panel)
        draw.font = self._font
        draw.line((0, 0, 0, height), DARK)
        names = {action: _action_name(env, actions[action]) for action in shown}
        colours = {action: GREY if allowed[action] else DARK for action in shown}
        colours |= {optimistic: ORANGE} | {greedy: BLUE}
        self._draw_rows(draw, panel.height, names, colours, q, sigma)
        if optimistic == greedy:
            draw.text((_MARGIN, 14), f"Best by Q: {names[greedy]}", BLUE, anchor="lm")
        else:
            draw.rectangle((0, 0, WIDTH, 28), ORANGE)
            change = f"σ changes the choice: {names[greedy]} → {names[optimistic]}"
            draw.text((_MARGIN, 14), change, "black", anchor="lm")
        notes = [f"Step {env.episode_steps:,}, return {env.episode_return:,.6g}"]
        if len(shown) < len(q):
            notes[0] += f". {len(shown)} of {len(q):,} actions"
        if sigma is None:
            notes.append("This agent has no σ")
        else:
            share = self._changed_steps / env.episode_steps
            notes.append(f"With c = {self._c:.3g}, σ changes {share:.0%} of the choices so far")
        draw.text((_MARGIN, panel.height - _FOOTER + 10), "\n".join(notes), WHITE)

        frame = Image.new("RGB", (game.width + WIDTH, panel.height))
        frame.paste(game, (0, (panel.height - game.height) // 2))
        frame.paste(panel, (game.width, 0))
        return np.asarray(frame)

    def _draw_rows(
        self,
        draw: ImageDraw.ImageDraw,
        height: int,
        names: dict[int, str],
        colours: dict[int, tuple[int, int, int]],
        q: Array,
        sigma: Array | None,
    ) -> None:
        """A dot at Q and a bar from Q − σ to Q + σ, on an axis that is centred on the best Q."""
        plotted = [action for action, colour in colours.items() if colour != DARK]
        best = q[plotted].max()
        spread = np.zeros_like(q) if sigma is None else sigma
        needed = float((best - q + spread)[plotted].max())
        self._half_width = max(needed, self._half_width * _AXIS_SHRINKING, 1e-9)
        left = 2 * _MARGIN + max(30, *map(draw.textlength, names.values()))
        right = WIDTH - 130
        centre, pixels = (left + right) / 2, (right - left) / 2 / self._half_width
        step = min((height - _HEADER - _FOOTER) / len(names), _MAX_ROW_HEIGHT)

        heading = "Q" if sigma is None else "Q ± σ"
        draw.text((WIDTH - _MARGIN, _HEADER - 4), heading, WHITE, anchor="rb")
        draw.text((centre, _HEADER - 4), "best Q", GREY, anchor="mb")
        draw.line((centre, _HEADER, centre, _HEADER + step * len(names)), DARK)
        for row, (action, name) in enumerate(names.items()):
            y, colour = round(_HEADER + (row + 0.5) * step), colours[action]
            draw.text((_MARGIN, y), name, colour, anchor="lm")
            figures = "masked"
            if action in plotted:
                x, reach = centre + (q[action] - best) * pixels, spread[action] * pixels
                draw.line((x - reach, y, x + reach, y), colour, 3)
                draw.ellipse((x - 4, y - 4, x + 4, y + 4), colour)
                figures = _number(q[action])
                figures += "" if sigma is None else f" ± {_number(sigma[action])}"
            draw.text((WIDTH - _MARGIN, y), figures, colour, anchor="rm")


def _action_name(env: Environment, action: Any) -> str:
    names = env.simulator.traits.action_names
    name = names[action] if names else np.array2string(np.asarray(action), precision=2)
    return name if len(name) <= _NAME_CHARACTERS else f"{name[: _NAME_CHARACTERS - 1]}…"


def _number(value: float) -> str:
    return f"{value:#.4g}" if abs(value) >= 1 else f"{value:.3f}"
