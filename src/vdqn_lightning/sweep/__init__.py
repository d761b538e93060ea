"""W&B sweep files, checked against the config schema. Needs neither torch nor wandb."""
