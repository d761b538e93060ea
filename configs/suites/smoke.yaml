# The paper's three methods × two seeds, for a minute on a tiny game.
games:
  - {name: Catch, env.id: vdqn/Catch-v0, presets: smoke}
methods:
  V-DQN: vdqn_atari
  TD-DQN: tddqn_atari
  DDQN: ddqn_atari
seeds: [0, 1]
explore:
  epsilon_decay_steps: 500
run:
  root: runs/smoke
