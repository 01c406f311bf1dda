# For a capable profile model, which writes all that the paper's does, and at greater length.
user_types:
  newcomer: [0, 12]
  regular: [13, 36]
  longtime: [37, 180]

interests: [
  animals, art, books, business, cars, crafts, education, family, fashion, films, fitness, food, games,
  history, home, humour, money, music, nature, news, science, sport, technology, travel,
]

written:
  Username: {question: Invent a username that belongs to no real person. Say only the name., max_tokens: 16}
  Bio: {question: Describe yourself in two sentences., max_tokens: 96}
  Knowledge: {question: "In one sentence, what do you know well, and how did you learn it?", max_tokens: 64}
  Comment length: {question: "In a few words, how long are your comments as a rule?"}
  Forum rules: {question: "In a few words, what do you think of a forum's rules?"}
