"""Atari and Gymnasium behind one small interface. Importing this registers our own environments."""

import gymnasium as gym

gym.register("vdqn/Catch-v0", f"{__name__}.catch:Catch")
gym.register("vdqn/DeepSea-v0", f"{__name__}.deep_sea:DeepSea")
