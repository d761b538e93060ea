"""The run folder: its status, its stored config and the checkpoint format."""
