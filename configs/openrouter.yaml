# A model through OpenRouter. Each reply records the provider that wrote it.
backend: openai
base_url: https://openrouter.ai/api/v1
model: qwen/qwen3-coder
api_key_env: OPENROUTER_API_KEY
concurrency: 32
# For a model whose providers take no temperature:
# omit_fields: [temperature, top_p]
extra_body:
  provider:
    require_parameters: true  # else a provider may ignore the temperature or the seed
    # One run can mix providers, and their quantizations. To keep to one:
    # order: [PROVIDER]
    # allow_fallbacks: false
  plugins:
    - {id: context-compression, enabled: false}  # else a long prompt may lose its middle
