# OpenCodeInterpreter's protocol (arXiv 2402.14658): single turn.
# docs/feedback.md lists what still differs.
tasks: [humanevalplus, mbppplus-v0.1.0]
prompts: published
tests: plus
extract: evalplus
temperature: 0
max_new_tokens: 1024
history: single-message
feedback_tests: all
rounds: 0
