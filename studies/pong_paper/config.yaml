# The main job at the paper's settings, with shorter evaluations, on one core.
#     vdqn fit --config studies/pong_paper/config.yaml
# cpu.csv is its curve over the first 1M steps. gpu.csv is that of the default job on an H100:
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
