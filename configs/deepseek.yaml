# DeepSeek's own API. Thinking mode ignores the temperature, so the run is not reported as greedy.
backend: openai
base_url: https://api.deepseek.com
model: deepseek-flash
api_key_env: DEEPSEEK_API_KEY
concurrency: 32
request_timeout: 1800  # under load, a request may queue for ten minutes before it starts
extra_body:
  thinking: {type: enabled}  # disabled gives a greedy run
