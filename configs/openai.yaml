# An OpenAI model. The key is read from OPENAI_API_KEY.
backend: openai
base_url: https://api.openai.com/v1
model: gpt-6-luna
concurrency: 32
# This model thinks by default, and then refuses a temperature of 0. For a greedy run:
# reasoning_effort: none
# For costs and --max-cost, add input_price, cached_input_price and output_price.
