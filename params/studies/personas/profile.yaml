# What an intrinsic profile is made of. docs/personas.md describes the format.
user_types: # the least and the most months that such an account has existed
  newcomer: [0, 12]
  regular: [13, 36]
  longtime: [37, 180]

interests: [animals, art, cars, crafts, food, games, history, money, music, nature, science, sport, technology, travel]

# One choice of each is drawn with the run's seed.
drawn:
  Comment length: [a few words, one sentence, two sentences]
  Forum rules: [follows them, bends them, ignores them]

# The profile model answers these in order, one at a time, as small models cannot fill in a form.
written:
  Username: {question: Invent a username for yourself. Say only the name., max_tokens: 6}
  Bio: {question: Describe yourself in one short sentence., max_tokens: 16}
  Knowledge: {question: "In a few words, what do you know most about?", max_tokens: 12}
