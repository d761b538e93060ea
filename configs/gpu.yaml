# Overlay: CUDA graphs, and emulators to keep them busy. The batch and the updates a step stay.
env:
  count: 16
eval:
  env_count: 16
trainer:
  cuda_graphs: true
