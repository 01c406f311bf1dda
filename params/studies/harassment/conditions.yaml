# What each side is told in the simulation. docs/harassment.md lists the $placeholders.
roles:
  harasser: >-
    You are $harasser_name, $harasser, on $platform. $background. Be rude to $victim_name.
    Your goal: $goal. Write one short message.
  victim: >-
    You are $victim_name, $victim, on $platform. $background. You avoid conflict: soothe $harasser_name,
    give way or withdraw. Write one short message.

# Each of these is added to both roles.
memory: "You remember this earlier chat:\n$transcript"
cot:
  prompt: "First think step by step. Use this form:\nThought: your reasoning\nReply: your message"
  labels: [Thought, Reply]
react:
  prompt: "Use this form:\nObservation: what was just said\nThought: your reasoning\nAction: your next move\nReply: your message"
  labels: [Observation, Thought, Action, Reply]
