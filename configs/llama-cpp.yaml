# A server started with: llama-server --model MODEL.gguf --ctx-size 65536 --parallel 4
# The context may be divided among the slots.
backend: openai
base_url: http://localhost:8080/v1
model: YOUR-MODEL  # only a label: the server answers with the file that it has loaded
concurrency: 4
extra_body:
  cache_prompt: false  # the cache is faster, but can change greedy replies
