# The main job at the paper's settings, with shorter evaluations, on one core.
#     vdqn fit --config studies/pong/config.yaml
# It ends when two evaluations in a row score at least 15, or at 3M steps. Stop it then by Ctrl-C.
# cpu.csv is its curve so far, from release 0.3.0. gpu.csv is that of the default job on an H100:
#     vdqn fit --config vdqn_atari --eval.episodes 16
presets: vdqn_atari
run.name: pong
eval:
  every_steps: 100_000
  episodes: 5
env.workers: 0
trainer:
  accelerator: cpu
  threads: 1
