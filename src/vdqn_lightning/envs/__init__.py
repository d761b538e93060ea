"""Atari and Gymnasium behind one batched interface. Importing this registers our own tasks."""

import gymnasium

gymnasium.register("vdqn/Catch-v0", f"{__name__}.tasks.catch:Catch")
gymnasium.register("vdqn/DeepSea-v0", f"{__name__}.tasks.deep_sea:DeepSea")
gymnasium.register("vdqn/DeepSeaPixels-v0", f"{__name__}.tasks.deep_sea:DeepSeaPixels")
