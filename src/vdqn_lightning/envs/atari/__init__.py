"""Atari games, straight on the emulator."""
