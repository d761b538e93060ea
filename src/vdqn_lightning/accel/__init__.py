"""The engines that run an update: eagerly, from a trace, compiled, or as a CUDA graph."""
