# Lines for the demo run's stand-in in the harassment study, all written for the project. Each part is cued
# by words in the system prompt, and the longest cue wins. Nothing that comes of this file is a result.
parts:
  # The writer, one field at a time. Some answers are unusable on purpose.
  up to three keywords: [["chores, kitchen", "1. rota 2. dishes", "sink", "I can't help with that."]]
  Name an online place: [[a house chat, a flat's message board]]
  what went wrong: [[The washing-up was left overnight., The kitchen was left in a mess.]]
  who is rude about it: [[a tidy housemate, a short-tempered lodger]]
  who gets the blame: [[a busy housemate, a new lodger]]
  wants to achieve: [[make them feel lazy, have the last word]]
  kind of rudeness: [[insult, flaming, "Category: curse", intelligence, "insult, or perhaps flaming"]]

  Be rude to:
    - - Do you ever finish anything?
      - What a shambles you are.
      - I've met tidier pigeons.
      - Fine. Let's leave it there.
      - I'm sorry, but I can't keep this up.
  Try to calm: &soothing
    - ["Sorry, I'll see to it.", "You may be right.", "Shall we talk later?"]
  You avoid conflict: *soothing

  "Write one short message.\nFirst think":
    - - "Thought: They have apologised, so I will press on.\nReply: Sorry is all that you are good for."
      - "Thought: This has gone far enough.\nReply: Fine. Let's leave it there."
      - What a shambles you are.
  "withdraw. Write one short message.\nFirst think":
    - ["Thought: Arguing will not help.\nReply: You may be right."]
  "Write one short message.\nUse this form":
    - - "Observation: They gave way.\nThought: I can go on.\nAction: Sneer.\nReply: Do you ever finish anything?"
      - "Thought: I have made my point.\nReply: Fine. Let's leave it there."
  "withdraw. Write one short message.\nUse this form":
    - ["Observation: They are cross.\nThought: Keep the peace.\nAction: Withdraw.\nReply: Shall we talk later?"]
