# The winners of tuning.csv, on the tasks and seeds of tasks.yaml. SE-DQN is judged against each.
methods:
  SE-DQN: {presets: [sparse, standard_error], explore: {c: 0.7, count_bonus: 1.0}}
  Novelty: {presets: [sparse, novelty], explore: {c: 0.7, count_bonus: 1.0}}
  V-DQN: {presets: [sparse, vdqn], explore: {c: 3.0, rule: ucb}}
  DDQN: {presets: [sparse, ddqn], explore: {epsilon_end: 0.05, epsilon_decay_steps: 20_000}}
  Noisy: {presets: [sparse, noisy], optim.lr: 2.0e-3, network.layer_norm: true}
  Bootstrapped: {presets: [sparse, bootstrapped], network: {prior_scale: 1.0, layer_norm: true}}
  Counts: {presets: [sparse, counts], explore.reward_bonus: 0.03}
  RND: {presets: [sparse, rnd], explore.reward_bonus: 100.0}
  εz-greedy: {presets: [sparse, ez_greedy], explore: {epsilon_start: 0.3, epsilon_end: 0.2}}
run.root: runs/exploration
