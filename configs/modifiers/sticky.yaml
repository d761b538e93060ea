# Sticky actions, with no help from lives, FIRE or no-ops.
# This is the protocol of Machado et al. (2018).
env:
  atari:
    sticky_prob: 0.25
    terminal_on_life_loss: false
    fire_on_reset: false
    noop_max: 0
