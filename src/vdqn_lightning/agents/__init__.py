"""The Learner interface, and one folder for each algorithm."""
