"""What is checked before a run writes its first byte."""
