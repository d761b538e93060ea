# The winners of tuning.csv, on the tasks and seeds of tasks.yaml. SE-DQN is judged against each.
# Its winner has the settings of `sparse`, so its runs also show that preset untuned.
methods:
  SE-DQN: {presets: [sparse, standard_error], explore: {c: 2.0, count_bonus: 1.0}}
  Novelty: {presets: [sparse, novelty], explore: {c: 2.0, count_bonus: 0.3}}
  V-DQN: {presets: [sparse, vdqn], explore.c: 3.0}
  DDQN: {presets: [sparse, ddqn], explore: {epsilon_end: 0.5, epsilon_decay_steps: null}}
  Noisy: {presets: [sparse, noisy], network.noise_scale: 0.03}
  Bootstrapped: {presets: [sparse, bootstrapped], network.prior_scale: 3.0}
  Counts: {presets: [sparse, counts], explore.reward_bonus: 0.01}
  RND: {presets: [sparse, rnd], explore.reward_bonus: 100.0}
  εz-greedy: {presets: [sparse, ez_greedy], explore: {epsilon_start: 0.3, epsilon_end: 0.2}}
  # No winner of a trial: it has SE-DQN's settings, so the variance is all that tells the two apart.
  Matched Novelty: {presets: [sparse, novelty], explore: {c: 2.0, count_bonus: 1.0}}
run.root: runs/exploration
