"""The hosted back end: any server that speaks OpenAI's protocol."""
