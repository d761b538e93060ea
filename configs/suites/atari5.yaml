# The paper's three methods on the five games of Atari-5.
# Aitchison, Sweetser and Hutter (arXiv 2210.02019) chose them to predict the median score.
games: [BattleZone, DoubleDunk, NameThisGame, Phoenix, Qbert]
methods:
  V-DQN: vdqn_atari
  TD-DQN: tddqn_atari
  DDQN: ddqn_atari
seeds: [0, 1, 2]
run:
  root: runs/atari5
