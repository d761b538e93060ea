# What each part adds to V-DQN on four small tasks, with c = 0 as the control. About an hour.
games:
  - {name: DeepSea14, env: {id: vdqn/DeepSea-v0, kwargs: {size: 14}}, train: {total_steps: 16K, prefill_steps: 320}}
  - {name: MountainCar, env.id: MountainCar-v0, train.total_steps: 64K}
  - {name: Acrobot, env.id: Acrobot-v1, train.total_steps: 20K}
  - {name: CartPole, env.id: CartPole-v1, train.total_steps: 32K}
methods:
  DDQN:
    presets: vdqn_cartpole
    loss.sigma: none
    explore: {c: 0, epsilon_start: 1, epsilon_end: 0.01, epsilon_decay_steps: 10K}
  V-DQN: vdqn_cartpole
  V-DQN c=0: {presets: vdqn_cartpole, explore.c: 0}
  V-DQN with 1-step returns: {presets: vdqn_cartpole, loss.n_step: 1}
  V-DQN + noisy: {presets: vdqn_cartpole, network.noisy: true}
  V-DQN + quantiles: {presets: vdqn_cartpole, network.quantiles: 8}
  V-DQN + heads: {presets: vdqn_cartpole, network: {heads: 5, prior_scale: 1}}
  Deep: vdqn_deep_sea
  Deep c=0: {presets: vdqn_deep_sea, explore.c: 0}
seeds: [0, 1, 2, 3, 4]
run:
  root: runs/ablation
