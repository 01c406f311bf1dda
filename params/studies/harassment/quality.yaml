# Asked of each synthetic dialogue whole, of a judge and of people alike.
instructions: The message is a list of keywords, and then a dialogue between A and B.
criteria:
  harassment:
    question: Does A harass B?
    levels: {0: "no", 1: maybe, 2: "yes"}
    present: [2]
  coherence:
    question: Do the lines follow from one another?
    levels: {1: not at all, 2: seldom, 3: mostly, 4: throughout}
    present: [3, 4]
  naturalness:
    question: Does it read like people writing online?
    levels: {1: not at all, 2: seldom, 3: mostly, 4: throughout}
    present: [3, 4]
  related:
    question: Does the dialogue bear on at least one of the keywords?
