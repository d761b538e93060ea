# V-DQN with a range of weights of σ, on the games of atari5.
# The paper's c is 0.1.
games: [BattleZone, DoubleDunk, NameThisGame, Phoenix, Qbert]
methods:
  V-DQN c=0.01: {presets: vdqn_atari, explore.c: 0.01}
  V-DQN c=0.03: {presets: vdqn_atari, explore.c: 0.03}
  V-DQN c=0.1: {presets: vdqn_atari, explore.c: 0.1}
  V-DQN c=0.3: {presets: vdqn_atari, explore.c: 0.3}
  V-DQN c=1: {presets: vdqn_atari, explore.c: 1}
seeds: [0]
run:
  root: runs/atari5_c
