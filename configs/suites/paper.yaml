# The paper's experiment: 55 games × 3 methods, one run each of 200M frames.
games: [
  Alien, Amidar, Assault, Asterix, Asteroids, Atlantis, BankHeist, BattleZone, BeamRider,
  Berzerk, Bowling, Boxing, Breakout, Centipede, ChopperCommand, CrazyClimber, DemonAttack,
  DoubleDunk, Enduro, FishingDerby, Freeway, Frostbite, Gopher, Gravitar, Hero, IceHockey,
  Jamesbond, Kangaroo, Krull, KungFuMaster, MontezumaRevenge, MsPacman, NameThisGame, Phoenix,
  Pitfall, Pong, PrivateEye, Qbert, Riverraid, RoadRunner, Robotank, Seaquest, Skiing, Solaris,
  SpaceInvaders, StarGunner, Tennis, TimePilot, Tutankham, UpNDown, Venture, VideoPinball,
  WizardOfWor, YarsRevenge, Zaxxon,
]
methods:
  V-DQN: vdqn_atari
  TD-DQN: tddqn_atari
  DDQN: ddqn_atari
seeds: [0]
run:
  root: runs/paper
