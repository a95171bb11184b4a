# A model that was tuned to write a block of code and wait for its result (arXiv 2402.14658).
# It makes two arms: the single turn, and the same problems with up to five cells an attempt.
model: m-a-p/OpenCodeInterpreter-DS-6.7B
backend: vllm
tasks: [humanevalplus, mbppplus]
cells: [0, 5]
cell_style: fence
max_new_tokens: 1024
feedback_tests: visible
