# Gemini, through Google's OpenAI-compatible endpoint.
backend: openai
base_url: https://generativelanguage.googleapis.com/v1beta/openai
model: gemini-3.8-flash
api_key_env: GEMINI_API_KEY
concurrency: 16
request_timeout: 1800
# Google advises Gemini 3's own temperature, since at 0 it may loop. To follow that:
# omit_fields: [temperature]
