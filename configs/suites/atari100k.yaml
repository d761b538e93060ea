# V-DQN and DrQ(ε) on the 26 games of Atari-100k.
games: [
  Alien, Amidar, Assault, Asterix, BankHeist, BattleZone, Boxing, Breakout, ChopperCommand,
  CrazyClimber, DemonAttack, Freeway, Frostbite, Gopher, Hero, Jamesbond, Kangaroo, Krull,
  KungFuMaster, MsPacman, Pong, PrivateEye, Qbert, RoadRunner, Seaquest, UpNDown,
]
methods:
  V-DQN: atari100k
  DrQ(ε): [atari100k, ddqn]
seeds: [0, 1, 2]
run:
  root: runs/atari100k
