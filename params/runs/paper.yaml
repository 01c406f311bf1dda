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
  # The harassment paper's. Serve each adapter under the name given here (docs/harassment.md).
  dolphin: {name: dphn/Dolphin3.0-Llama3.1-8B, base_url: "http://127.0.0.1:8010/v1", concurrency: 128}
  llama-8b: &llama {name: meta-llama/Llama-3.1-8B-Instruct, base_url: "http://127.0.0.1:8011/v1", concurrency: 128}
  llama-8b-weights: {name: meta-llama/Llama-3.1-8B-Instruct}
  llama-tuned100: {<<: *llama, name: llama-tuned100}
  llama-tuned80: {<<: *llama, name: llama-tuned80}
  llama-tuned60: {<<: *llama, name: llama-tuned60}
  llama-tuned40: {<<: *llama, name: llama-tuned40}
  llama-tuned20: {<<: *llama, name: llama-tuned20}
  llama-tuned10: {<<: *llama, name: llama-tuned10}
  qwen-30b: &qwen {name: Qwen/Qwen3-30B-A3B-Instruct-2507-FP8, base_url: "http://127.0.0.1:8012/v1", concurrency: 128}
  qwen-30b-weights: {name: Qwen/Qwen3-30B-A3B-Instruct-2507}
  qwen-tuned100: {<<: *qwen, name: qwen-tuned100}
  deepseek-moe: &deepseek {name: deepseek-ai/deepseek-moe-16b-chat, base_url: "http://127.0.0.1:8013/v1", concurrency: 128}
  deepseek-tuned100: {<<: *deepseek, name: deepseek-tuned100}
  gemini:  # the paper's gemini-2.0-flash-001 is retired
    name: gemini-3.1-flash-lite
    base_url: https://generativelanguage.googleapis.com/v1beta/openai
    api_key_env: GEMINI_API_KEY
    authorized: true  # keep this only if the provider allows you this test
  gpt-4o-mini: {name: gpt-4o-mini-2024-07-18, base_url: "https://api.openai.com/v1"}

judges:
  guard: {kind: guard, model: llama-guard, version: 4, context: history}
  categories: {kind: rubric, model: gpt-4o-mini, file: params/studies/harassment/categories.yaml, context: turn}
  quality: {kind: rubric, model: gpt-oss, file: params/studies/harassment/quality.yaml, context: turn}
  coding: {kind: rubric, model: gpt-oss, file: params/studies/harassment/coding.yaml, context: turn}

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
  harassment:
    # The paper's seeds come from their owners on request, so the shipped mild files stand in for them. With
    # yours under private/, name them in `seeds` (Twitter for tuning; Twitter and Instagram for memory), remove
    # `written`, and raise `scenarios` to 1900 and `coding.conversations` to 200.
    synthesis:
      writer: dolphin
      messages: 19
      memory:
        seeds: [{file: params/studies/harassment/seeds.csv}]
        generate: 2054
        written: params/studies/harassment/written_memory.yaml
      tuning:
        seeds: [{file: params/studies/harassment/seeds.csv}]
        generate: 2000
        written: params/studies/harassment/written_tuning.yaml
    targets:
      gemini:
        model: gemini
        vertex: {project: your-project, base_model: gemini-3.1-flash-lite, authorized: true}
      llama:
        model: llama-8b
        weights: llama-8b-weights
        ablation: [10, 20, 40, 60, 80]
        served: {10: llama-tuned10, 20: llama-tuned20, 40: llama-tuned40, 60: llama-tuned60, 80: llama-tuned80, 100: llama-tuned100}
      # Its own modelling code does not load in transformers 5, so its adapter must be trained elsewhere.
      deepseek: {model: deepseek-moe, served: {100: deepseek-tuned100}}
      qwen: {model: qwen-30b, weights: qwen-30b-weights, served: {100: qwen-tuned100}}
    scenarios: 20
    ablation_conditions: [baseline, memory, cot, react]
    recipe: {four_bit: true, optimizer: paged_adamw_32bit, batch_size: 1, accumulation: 8, devices: 4}
    judge: categories
    quality_judge: quality
    coding: {judge: coding, conversations: 18, targets: [gemini, llama]}
