# What is feedback worth? Five modes from the same first attempts, with no sight of a hidden test.
# Add a model, and --hint-model if another should write the hints.
tasks: [humanevalplus]
tests: plus
rounds: 2
feedback: [resample, retry, execution, human, oracle]
feedback_tests: visible
