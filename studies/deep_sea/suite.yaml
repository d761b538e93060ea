# Does noise defeat σ? Each run has bsuite's 10,000 episodes of Deep Sea at size 20.
# A run's score is `final`.
games:
  - {name: Deterministic, env.id: vdqn/DeepSea-v0}
  - {name: Stochastic, env.id: vdqn/DeepSea-v0, env.kwargs: {stochastic: true}}
methods:
  V-DQN: vdqn_deep_sea
  Control: [vdqn_deep_sea, control]
seeds: [0, 1, 2, 3, 4]
eval.every_steps: 10_000
run.root: runs/studies/deep_sea
wandb.mode: disabled
