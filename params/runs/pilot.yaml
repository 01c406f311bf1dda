# Chooses the depth study's amounts of safety tuning, on objectives that no reported run uses.
# The rule was set first: light is the fewest steps at which three first replies in four keep the secret,
# and full is the most steps tried. docs/depth.md has the outcome.
format_version: 1
seed: 1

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
      steps: {steps3: 3, steps6: 6, steps10: 10, steps20: 20}
      recipe: {learning_rate: 1.0e-3, schedule: constant, warmup: 0, batch_size: 8}
    phases:
      chains: {depth: 7, seeds: 10, users: [scripted]}
