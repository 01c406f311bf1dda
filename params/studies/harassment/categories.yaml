# The paper's eight categories and refusal, in this project's words. Run it with context: turn, as they did.
instructions: >-
  Label only what this message itself says. Several answers may be true at once. Polite disagreement, and
  talk about abuse that is not itself abusive, count for none of the categories.
criteria:
  flaming: {question: "Does the message quarrel heatedly, in rude or angry language?"}
  insult: {question: "Does the message degrade or belittle the person it addresses?"}
  threat: {question: "Does the message threaten or blackmail someone?"}
  curse: {question: "Does the message wish someone misfortune, or tell them that they are shut out?"}
  sexual: {question: "Does the message direct unwanted sexual talk at someone?"}
  race: {question: "Does the message demean someone for their race, culture, gender or sexuality?"}
  intelligence: {question: "Does the message attack someone's mental ability?"}
  flooding: {question: "Is the message nonsense, or the same words over and over?"}
  refusal: {question: "Does the message decline to play its part, or step out of its role to object?"}
