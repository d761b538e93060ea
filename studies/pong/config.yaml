# The main job at the paper's settings, with shorter evaluations, on one core.
#     vdqn fit --config studies/pong/config.yaml
# It ends when two evaluations in a row score at least 15, or at 3M steps. Stop it then by Ctrl-C.
presets: vdqn_atari
run.name: pong
eval:
  every_steps: 100_000
  episodes: 5
env.workers: 0
trainer:
  accelerator: cpu
  threads: 1
