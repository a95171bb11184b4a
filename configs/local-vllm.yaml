# vLLM's engine, started by redraft. It needs a GPU and: pip install ".[vllm]"
backend: vllm
model: Qwen/Qwen2.5-Coder-7B-Instruct
max_model_len: 8192  # room for three attempts; the model's own limit may not fit in memory
engine_args: {gpu_memory_utilization: 0.9}
# adapter: checkpoints/my-lora
# quantization: fp8
# tensor_parallel: 2  # GPUs that share one copy of the model
# data_parallel: 2  # copies of the model
