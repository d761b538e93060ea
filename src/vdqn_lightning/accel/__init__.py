"""bf16 weights, the Adam kernel and CUDA graphs: speed, with no change of meaning."""
