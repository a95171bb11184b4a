# A server started with: python -m sglang.launch_server --model-path Qwen/Qwen2.5-Coder-7B-Instruct
backend: openai
base_url: http://localhost:30000/v1
model: Qwen/Qwen2.5-Coder-7B-Instruct
concurrency: 256
# mode: base  # for a model without a chat template
