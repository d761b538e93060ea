"""Torsos, streams and layers."""
