# RLEF's protocol for 1@3 (arXiv 2410.02089): the base tests give feedback, the plus tests the score.
# Its control of random feedback is --feedback unrelated.
# docs/published-prompts.md lists what still differs.
tasks: [humanevalplus, mbppplus]
tests: plus
temperature: 0.2
top_p: 0.95
history: turns
feedback: execution
feedback_tests: visible
rounds: 2
