# Overlay: enough emulators to keep a GPU busy. The batch and the updates a step stay as they are.
env:
  count: 16
  atari:
    workers: true
eval:
  env_count: 16
