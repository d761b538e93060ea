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
WIDTH, _MIN_GAME_SIDE, _HEADER, _FOOTER, _MARGIN = 400, 320, 40, 28, 10  # in pixels
_CENTRE, _REACH = 200, 70  # of the axis
_MIN_ROW_HEIGHT, _NAME_CHARACTERS = 16, 14
# Pillow's own font has no σ.
_FONT = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 13)


def with_values(policy: Policy, c: float, env: Environment, picture: Array) -> Array:
    """`picture` [height, width, 3] shows `env` as it is now. Even sizes stay even.

    Each action gets a dot at Q and a bar of ±σ, around the best Q. `c` weighs σ, as in Eq. 10.
    """
    actions, q, sigma = policy.alternatives(env.observation)
    allowed = np.ones(len(q), bool) if env.action_mask is None else env.action_mask
    spread = np.zeros_like(q) if sigma is None else sigma
    ranked = np.argsort(np.where(allowed, -q, np.inf), kind="stable").tolist()
    greedy, optimistic = ranked[0], int(np.where(allowed, q + c * spread, -np.inf).argmax())
    shown = sorted(list(dict.fromkeys([optimistic, *ranked[:MAX_ROWS]]))[:MAX_ROWS])
    names = {action: _action_name(env, actions[action]) for action in shown}

    factor = math.ceil(_MIN_GAME_SIDE / max(picture.shape[:2]))
    game = picture.repeat(factor, 0).repeat(factor, 1)
    height = max(len(game), _HEADER + _FOOTER + _MIN_ROW_HEIGHT * len(shown))
    panel = Image.new("RGB", (WIDTH, height))
    draw = ImageDraw.Draw(panel)
    draw.font = _FONT
    if optimistic == greedy:
        draw.text((_MARGIN, 14), f"Best by Q: {names[greedy]}", BLUE, anchor="lm")
    else:
        draw.rectangle((0, 0, WIDTH, 28), ORANGE)
        change = f"σ changes the choice: {names[greedy]} → {names[optimistic]}"
        draw.text((_MARGIN, 14), change, "black", anchor="lm")
    note = f"Step {env.episode_steps:,}, return {env.episode_return:,.6g}"
    note += f", {len(shown)} of {len(q):,} actions" if len(shown) < len(q) else ""
    draw.text((_MARGIN, height - _FOOTER / 2), note, WHITE, anchor="lm")

    draw.line((_CENTRE, _HEADER, _CENTRE, height - _FOOTER), DARK)
    pixels = _REACH / max(float((q[greedy] - q + spread)[shown][allowed[shown]].max()), 1e-9)
    for row, action in enumerate(shown):
        y = round(_HEADER + (row + 0.5) * (height - _HEADER - _FOOTER) / len(shown))
        colour, figures = DARK, "masked"
        if allowed[action]:
            colour = BLUE if action == greedy else ORANGE if action == optimistic else GREY
            figures = f"{q[action]:.4g}" + ("" if sigma is None else f" ± {sigma[action]:.3g}")
            x, reach = _CENTRE + (q[action] - q[greedy]) * pixels, spread[action] * pixels
            draw.line((x - reach, y, x + reach, y), colour, 3)
            draw.ellipse((x - 4, y - 4, x + 4, y + 4), colour)
        draw.text((_MARGIN, y), names[action][:_NAME_CHARACTERS], colour, anchor="lm")
        draw.text((WIDTH - _MARGIN, y), figures, colour, anchor="rm")
    return np.hstack([np.pad(game, ((0, height - len(game)), (0, 0), (0, 0))), np.asarray(panel)])


def _action_name(env: Environment, action: Any) -> str:
    names = env.simulator.traits.action_names
    return names[action] if names else np.array2string(np.asarray(action), precision=2)
