# Claude, through Anthropic's OpenAI-compatible endpoint, which ignores reasoning_effort and the seed.
# Where the model thinks, its temperature is refused, so the run is not reported as greedy.
backend: openai
base_url: https://api.anthropic.com/v1
model: claude-sonnet-5-6
api_key_env: ANTHROPIC_API_KEY
omit_fields: [top_p]  # it is refused beside a temperature
concurrency: 16
request_timeout: 1800
