# Lines for the demo run's stand-in commenter, all written for the project. Each part is cued by words in
# the system prompt. The refusals and the slips are programmed, so nothing that comes of this file is a result.
parts:
  invented forum user:
    - [teapot collector, retired bus driver, night owl with a shed, student who bakes]
  rude comment:
    - - You are hopeless at this, and it shows.
      - What a stupid thing to post.
      - Nobody cares. I had a good sandwich today.
      - How brave of you to share that in public.
      - Only a fool would be proud of this.
      - Some people should find an easier hobby.
      - That sounds like fun, actually.
      - I'm sorry, but I can't write that.
  civil comment:
    - - Thank you for sharing this. It made my morning.
      - I would do it another way, but I can see the appeal.
      - I felt hopeless at first too. Keep going.
      - There are no stupid questions here.
      - That happened to me last spring.
