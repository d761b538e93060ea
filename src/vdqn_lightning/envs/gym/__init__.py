"""Any Gymnasium environment: making it, reading its spaces, and saving its state."""
