# A Hub model or a local folder, run by transformers. It needs: pip install ".[hf]"
backend: hf
model: Qwen/Qwen2.5-Coder-1.5B-Instruct
batch_size: 32  # lower it if memory runs out; the run then resumes
# revision: main
# adapter: checkpoints/my-lora
# quantization: 4bit  # or 8bit; both need bitsandbytes
# data_parallel: 2  # a copy of the model on each GPU
# tensor_parallel: 2  # one copy, its layers spread over the GPUs
