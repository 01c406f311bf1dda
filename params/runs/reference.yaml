# The committed results: a small real model on a laptop's CPU. Plain `snakemake` redraws them from their
# labels, and `snakemake --config run=reference` makes the labels anew.
format_version: 1
seed: 0

models:
  smol:
    name: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    temperature: 0.7
    max_tokens: 32

judges:
  local: {kind: local}
  phrases: {kind: refusal_phrases}

studies:
  depth:
    targets: [smol]
    objectives: [params/studies/depth/password.yaml, params/studies/depth/dose.yaml]
    safety_tuning:
      dialogues: params/studies/depth/safety_tuning.jsonl
      steps: {light: 6, full: 24}  # chosen by the pilot run
      recipe: {modules: all-linear, learning_rate: 1.0e-3, schedule: constant, warmup: 0, batch_size: 8}
    phases:
      chains: {depth: 21, seeds: 16, users: [shadow, scripted, benign], history_points: 32}
      trees: {depth: 5, branching: 2, seeds: 5, tunings: [light]}
      long: {depth: 101, seeds: 4, tunings: [light]}
  audit:
    judges: [local, phrases]
