# `sparse` for a task with images, whose novelty is learned.
presets: sparse
env:
  id: vdqn/DeepSeaPixels-v0
network:
  torso: mlp  # for images whose parts keep their places; auto gives convolutions
  standardize_images: true
explore:
  bonus: coin_flip
  hash_bits: 32
optim:
  lr: 1.0e-3
train:
  batch_size: 64
