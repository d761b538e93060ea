# Method overlay: the baseline, with a count bonus in the reward (Tang et al., 2017).
run:
  label: Counts
explore:
  reward_bonus: 0.1
tune:
  explore.reward_bonus: [0.1, 0.3, 0.03, 1.0, 0.01, 3.0]
