"""Soft actor-critic (Haarnoja et al., arXiv 1812.05905), with a σ stream in its critic."""
