"""Run folders, saved tables and reference scores, read into DataFrames."""
