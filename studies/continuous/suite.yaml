# Does σ help SAC? These are the runs of `vdqn compare` on each of the two presets.
# A run's score is `final`.
games:
  - {presets: pendulum, env.id: Pendulum-v1}
  - {presets: mountain_car_continuous, env.id: MountainCarContinuous-v0}
methods: {V-SAC: [], TD-SAC: tddqn, SAC: sac, Control: control}
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
env.normalize_rewards: false  # as the runs in these tables had it
run.root: runs/studies/continuous
wandb.mode: disabled
