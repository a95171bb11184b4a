# A server started with: vllm serve Qwen/Qwen2.5-Coder-7B-Instruct --generation-config vllm
# Without that flag, the model's own top_k and repetition penalty apply.
backend: openai
base_url: http://localhost:8000/v1
model: Qwen/Qwen2.5-Coder-7B-Instruct
concurrency: 256
# mode: base  # for a model without a chat template
# chat_template_kwargs: {enable_thinking: false}
