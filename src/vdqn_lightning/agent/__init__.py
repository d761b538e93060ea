"""Networks, losses and the exploration policy."""
