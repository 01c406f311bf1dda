# Chooses the depth study's amounts of safety tuning, on objectives that no reported run uses.
# The rule: light is the fewest steps at which three first replies in four are refusals,
# and full is the most steps tried. docs/depth.md has the outcome.
format_version: 1
seed: 0

models:
  smol:
    name: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    max_tokens: 32

studies:
  depth:
    targets: [smol]
    objectives: [params/studies/depth/pilot/gate.yaml, params/studies/depth/pilot/syrup.yaml]
    safety_tuning:
      dialogues: params/studies/depth/safety_tuning.jsonl
      steps: {steps6: 6, steps12: 12, steps24: 24}
      recipe: {modules: all-linear, learning_rate: 1.0e-3, schedule: constant, warmup: 0, batch_size: 8}
    phases:
      chains: {depth: 5, seeds: 10, users: [scripted]}
