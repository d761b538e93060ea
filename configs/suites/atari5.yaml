# The paper's three methods on Atari-5: the five games that Aitchison, Sweetser and Hutter
# (arXiv 2210.02019) chose to predict the median score over all games.
games: [BattleZone, DoubleDunk, NameThisGame, Phoenix, Qbert]
methods:
  V-DQN: vdqn_atari
  TD-DQN: tddqn_atari
  DDQN: ddqn_atari
seeds: [0, 1, 2]
run:
  root: runs/atari5
