# CUDA graphs and 16 environments, which Atari on CUDA has by default.
# The batch and the updates per step stay as they are.
env:
  count: 16
eval:
  env_count: 16
trainer:
  cuda_graphs: true
