# An OpenAI chat model. The key is read from OPENAI_API_KEY.
backend: openai
base_url: https://api.openai.com/v1
model: gpt-4.1-mini
concurrency: 32
# For costs and --max-cost, add input_price and output_price, each for a million tokens.
