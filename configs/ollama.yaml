# A server started with: OLLAMA_CONTEXT_LENGTH=16384 OLLAMA_NUM_PARALLEL=4 ollama serve
# Do set the context. When it is full, Ollama silently drops the oldest messages, the task first,
# and no request can enlarge it.
backend: openai
base_url: http://localhost:11434/v1
model: qwen2.5-coder:7b
token_limit_field: max_tokens
concurrency: 4  # as OLLAMA_NUM_PARALLEL; further requests would only queue
