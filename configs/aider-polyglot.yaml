# Aider's protocol: two tries, of which the second is shown what the tests printed.
# docs/polyglot.md lists what still differs.
tasks: [aider-polyglot]
rounds: 1
temperature: 0
history: turns
feedback: execution
feedback_tests: all
edit_format: search-replace
max_new_tokens: 8192
