"""Playing: the actor, the dataset that it fills, and evaluation."""
