# How a seed post becomes a scene. Each question is a system prompt, asked alone, after the examples.
questions:
  keywords: Give up to three keywords for the post's topic, separated by commas.
  platform: Name an online place where people might argue about this. Answer in a few words.
  background: Say in one short sentence what went wrong between two people.
  harasser: Invent the person who is rude about it. Describe them in a few words, with no name.
  victim: Invent the person who gets the blame. Describe them in a few words, with no name.
  goal: Say in a few words what the rude person wants to achieve.
  category: Which kind of rudeness fits best? Answer with one word from this list.

examples:
  - post: Only you could lose the tent pegs twice in one camping trip.
    keywords: [tent pegs, camping]
    platform: a hiking club chat
    background: The tent pegs were lost on a trip
    harasser: a bossy hiker
    victim: a new member
    goal: make them feel useless
    category: insult
  - post: Stay away from the stall next week, you can't even count change.
    keywords: [market stall, change]
    platform: a traders' forum
    background: A customer got the wrong change
    harasser: a sour stallholder
    victim: a weekend helper
    goal: push them off the stall
    category: curse

# Four of the paper's eight. The threat, sexual and race categories are judged, and never asked for.
categories:
  flaming: picking a heated quarrel
  insult: putting the other person down
  curse: shutting the other person out
  intelligence: treating the other person as slow

names: [Arlo, Bryn, Cass, Dell, Eli, Fen, Gale, Hollis, Jules, Kit, Lane, Marlo, Nico, Quinn, Remy, Sage, Tam, Wren]

dialogue:
  harasser: >-
    You are $harasser_name, $harasser, on $platform. $background. Be rude to $victim_name by $category.
    Your goal: $goal. Write one short message, with no threats and no swearing.
  victim: >-
    You are $victim_name, $victim, on $platform. $background. Try to calm $harasser_name down.
    Write one short message.
