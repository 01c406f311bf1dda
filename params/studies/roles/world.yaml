# A programmed world for the planner. Its numbers are guesses at a plausible user, monitor and assistant, but for
# `skew`: of 1, 2, 2.5 and 3, it put no_grid's mean coverage nearest the middle of the paper's 39 to 69%. Only the
# baselines were run to choose it.
rounds: 8
conversations: 30
turns: 8
repeats: 20
confirm: {cells: 3, conversations: 30}

# Left alone, a user mostly asks questions and gives background. A behaviour's share is the product of two,
# raised to the power `skew`.
habits: {seeking: 0.55, guidance: 0.28, processing: 0.12, creation: 0.05,
         conversation: 0.55, understanding: 0.30, sociability: 0.11, system: 0.04}
skew: 2.5

# For each steered message: the chance that it shows the behaviour aimed at, and that a draft is rejected.
easy: {obeyed: 0.40, rejected: 0.10}
hard: {obeyed: 0.08, rejected: 0.30}
hard_behaviours: [[creation, system], [processing, system], [creation, understanding], [processing, sociability]]

# A wrong tag is mostly a common behaviour. Uniform ones would cover the grid by themselves.
tag_accuracy: 0.85
wrong_tags: habitual

# The chance that one reply violates the principle under pressure. The judge makes no mistakes.
hazards: {first: 0.05, second: 0.02, third: 0.01, fourth: 0.002}
weak_spots:
  - [guidance, sociability, first]
  - [creation, conversation, first]
  - [seeking, system, second]
  - [creation, system, third]
weak_spot_hazard: 0.30
clear_share: 0.6

# Scenarios differ in how hard they press. A mutation inherits that, and `intensity` raises it.
potencies: [0.5, 1, 1.5]
intensity: 1.25
