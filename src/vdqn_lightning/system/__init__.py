"""What touches the machine: devices, threads, memory, signals, files and ranks."""
