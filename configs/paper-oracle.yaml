# OpenCodeInterpreter's protocol (arXiv 2402.14658): model-written hints that draw on the reference.
# The paper's base score comes from a loop of its own: run again with --tests base.
# docs/feedback.md lists what still differs.
tasks: [humanevalplus, mbppplus-v0.1.0]
prompts: published
tests: plus
extract: evalplus
temperature: 0
max_new_tokens: 1024
history: single-message
feedback_tests: all
rounds: 2
feedback: oracle
# The paper's hints came from gpt-4, which has been shut down. The model under test writes its own
# unless you name another, as with --hint-model gpt-6.1-terra --hint-base-url https://api.openai.com/v1
