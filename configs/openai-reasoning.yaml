# An OpenAI reasoning model. The key is read from OPENAI_API_KEY.
# These models refuse a temperature of 0, so the run is sampled, and reported as such.
backend: openai
base_url: https://api.openai.com/v1
model: gpt-6.1-terra
api: responses
reasoning_effort: medium
max_new_tokens: 32000  # thoughts count towards this, and are paid for
concurrency: 32
request_timeout: 1800
