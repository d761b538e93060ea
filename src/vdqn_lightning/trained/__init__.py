"""Using a trained agent. Nothing here imports Lightning."""
