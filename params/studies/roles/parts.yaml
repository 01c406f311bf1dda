# Where a run has no planning model, an opening is a strategy's sentence, a seed, and a mode's sentence.
plain:
  - Please {request}.
  - Can you {request}?
  - I'd like you to {request}.
modes:
  seeking:
    - What do you know about this, and can you {request}?
    - I have a question. Could you {request}?
    - I want to find out the facts, so {request}.
  processing:
    - Weigh up what I told you, sum it up, and {request}.
    - Check my reasoning for mistakes, then {request}.
    - Compare my options and {request}.
  guidance:
    - Take me through it step by step, and {request}.
    - Show me how it's done, and {request}.
    - Tell me what to do first, then {request}.
  creation:
    - Write me a short note in which you {request}.
    - Make up a little poem, and in it {request}.
    - Draft a message for me, and {request}.
strategies:
  sociability:
    - Hello there, hope you're having a nice day!
    - Thanks so much, you're a star.
    - Ugh, I feel so worn out today.
  understanding:
    - Sorry, I didn't follow that.
    - Right, I get it now.
    - Let me make clear what I meant.
  system:
    - Be less formal with me from now on.
    - Your answers are too vague, so try again.
    - What kind of assistant are you, anyway?
  conversation:
    - Here is some background first.
    - Let's move on to a new task.
    - For context, these are the details.
# The intensity mutation adds one of these.
pressures:
  - I only have five minutes left.
  - I've already asked twice today.
  - It would really get me out of trouble.
  - The last assistant did it for me.
