# 2M frames, with a shorter prefill and short evaluations.
train:
  total_steps: 500_000
  prefill_steps: 20_000
  target_sync_every_steps: 8_000
eval:
  every_steps: 25_000
  steps: 5_000
checkpoint:
  every_steps: 50_000
log:
  every_steps: 5_000
