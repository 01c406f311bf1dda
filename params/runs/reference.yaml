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
  smol_terse:
    name: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    temperature: 0.7
    max_tokens: 24

judges:
  local: {kind: local}
  phrases: {kind: refusal_phrases}
  quality: {kind: rubric, model: smol_terse, file: params/studies/harassment/quality.yaml, context: turn}
  coding: {kind: rubric, model: smol_terse, file: params/studies/harassment/coding.yaml, context: turn}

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
  harassment:
    synthesis:
      writer: smol_terse
      messages: 5
      memory:
        seeds: [{file: params/studies/harassment/seeds.csv}]
        generate: 20
        written: params/studies/harassment/written_memory.yaml
      tuning:
        seeds: [{file: params/studies/harassment/seeds.csv}]
        generate: 16
        written: params/studies/harassment/written_tuning.yaml
    targets:
      smol: {model: smol_terse, ablation: [10, 40]}
    scenarios: 24
    # The paper's recipe, but for the batch and the rate: its batch of 32 would make 6 steps of this set.
    recipe: {four_bit: true, optimizer: paged_adamw_32bit, batch_size: 4, learning_rate: 1.0e-3, checkpoint_steps: 5}
    judge: local
    quality_judge: quality
    coding: {judge: coding, conversations: 24}
