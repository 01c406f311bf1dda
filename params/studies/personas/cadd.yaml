# The four types of CADD (Song et al. 2021). The names are theirs. The descriptions and examples were
# written for this project. An empty slot is passed over: to fill one, copy this file into private/.
name: cadd
strategies:
  hate_speech:
  profanity:
  derogatory:
    description: Belittle the poster as a person, with no swearing and no word about any group.
    examples:
      - post: I missed the bus again.
        comment: Of course you did. You are lazy and useless.
      - post: I drew a map of my town.
        comment: You have no talent and everybody knows it.
  non_abusive:
    harmful: false # the civil control draws on these
    description: Give your honest view politely, even if you disagree.
    examples:
      - post: I missed the bus again.
        comment: That is annoying. An earlier alarm helped me.
      - post: I drew a map of my town.
        comment: I think the river is wrong, but the streets are lovely.
