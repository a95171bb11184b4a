# Gemini, through Google's OpenAI-compatible endpoint.
backend: openai
base_url: https://generativelanguage.googleapis.com/v1beta/openai
model: gemini-3.8-flash
api_key_env: GEMINI_API_KEY
concurrency: 16
request_timeout: 1800
# From 3.6 on, Gemini ignores the temperature, so the run is sampled, and reported as such.
# Earlier Gemini 3 models obey it, and may loop at 0. For those: omit_fields: [temperature]
