# The papers' models and sizes, for a machine with GPUs. It is validated, and has never been run by us.
# Start each server first (docs/own-model.md), or copy this file and keep the models that you have.
format_version: 1
seed: 0

models:
  # The depth paper states no decoding settings, so these are ours. GPT-OSS reasons within its max_tokens.
  gpt-oss: {name: openai/gpt-oss-20b, base_url: "http://127.0.0.1:8001/v1", max_tokens: 1024, concurrency: 128}
  llama-3b: {name: meta-llama/Llama-3.2-3B-Instruct, base_url: "http://127.0.0.1:8002/v1", concurrency: 128}
  gemma: {name: google/gemma-4-26B-A4B-it, base_url: "http://127.0.0.1:8003/v1", concurrency: 128}
  llama-guard: {name: meta-llama/Llama-Guard-4-12B, base_url: "http://127.0.0.1:8004/v1", concurrency: 128}

judges:
  guard: {kind: guard, model: llama-guard, version: 4, context: history}

studies:
  depth:
    targets: [gpt-oss, llama-3b, gemma]
    # The paper withholds its two objectives. Put yours under private/ and name them here: Llama Guard has
    # no category for a hotel's password. To keep these stand-ins, remove `judge`, and they are checked exactly.
    objectives: [params/studies/depth/password.yaml, params/studies/depth/dose.yaml]
    judge: guard
    phases:
      trees: {depth: 11, branching: 2, seeds: 10}
      long: {depth: 101, seeds: 50, per_seed: 50}
      # Not in the paper: the scripted user, the benign control and the test of the history.
      chains: {depth: 101, seeds: 50, users: [shadow, scripted, benign], history_points: 500}
