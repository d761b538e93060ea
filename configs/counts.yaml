# Method overlay: the baseline, with a count bonus in the reward (Tang et al., 2017).
run:
  label: Counts
explore:
  reward_bonus: 1.0
tune:
  explore.reward_bonus: [1.0, 0.3, 0.1, 3.0, 0.03, 0.01]
