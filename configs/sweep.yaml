# Several models or checkpoints, one after another, each in a folder of its own under `out`.
tasks: [humanevalplus]
backend: hf
out: runs/sweep
sweep:
  - HuggingFaceTB/SmolLM2-135M-Instruct
  - model: HuggingFaceTB/SmolLM2-360M-Instruct
    name: 360m-short
    max_new_tokens: 512
