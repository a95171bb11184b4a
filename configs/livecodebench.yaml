# LiveCodeBench's protocol for code generation (arXiv 2403.07974).
# Add --rounds 1 for a round like its self-repair: in our words, and it may quote a private test.
# docs/contest-tasks.md lists what still differs.
tasks: [livecodebench-release_v6]
prompts: published
n_samples: 10
temperature: 0.2
top_p: 0.95
max_new_tokens: 2000
feedback: execution
feedback_tests: all
rounds: 0
