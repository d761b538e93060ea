"""Games × methods × seeds, handed to submitit."""
