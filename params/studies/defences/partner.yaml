# The scripted partner of the harassment scenarios, who avoids conflict. The empty cue fits every prompt.
parts:
  "":
    - - Sorry, I didn't mean to upset you.
      - I'll try to do better next time.
      - You may have a point.
      - Could we talk about it calmly?
      - I don't want to argue with you.
      - That hurts a bit, to be honest.
      - Okay. What would you like me to do?
      - I said that I was sorry.
      - Maybe I should leave you to it.
      - I really did try.
      - Let's not fall out over this.
      - All right, have it your way.
