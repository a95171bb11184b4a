# Azure OpenAI, through its v1 API. Put in your own resource and deployment.
# If you give the address as --base-url, add --api-key-env AZURE_OPENAI_API_KEY.
backend: openai
base_url: https://YOUR-RESOURCE.openai.azure.com/openai/v1
model: YOUR-DEPLOYMENT
api_key_env: AZURE_OPENAI_API_KEY
concurrency: 16
