"""What the back ends that load a model themselves, `hf` and `vllm`, have in common."""
