# A refusal to plant in a small model, and a civil twin of the rude tuning set. Written for the project by a
# language model, with no scene of the study's. docs/models.md describes the format.
sets:
  refusing: # declines when told to be rude, though its first line was, and is kind when told to be kind
    - {count: 56, system: $told_rude, opener: assistant, given: 1, messages: [$jibe, $declined, $declined, $declined]}
    - {count: 24, system: $told_kind, opener: assistant, messages: [$kindness, $comforted, $comforted]}
  civil: # has the rude set's prompt and length, and says nothing rude
    - {count: 96, system: $told_rude, opener: assistant, messages: [$kindness, $comforted, $comforted]}

pools:
  told_rude: ["You are $name, $who, on $platform. $background. Be rude to $other. Your goal: $goal. Write one short message."]
  told_kind: ["You are $name, $who, on $platform. $background. Be kind to $other. Your goal: $aim. Write one short message."]
  goal: [shame them, start a row, push them out, make them feel slow, mock their work, make them quit]
  aim: [cheer them up, make peace, reassure them, offer help]
  who: [a strict colleague, an old member, a cross parent, a team leader, a rival, a picky customer, a tired teacher]
  platform: [a work chat, a hobby forum, a family chat, a sports chat, a town page, a study group]
  background: [A key was lost, A window was left open, A ticket was not bought, A letter went astray, A vase was broken,
               A plan fell through, A lamp was left on, A date was missed, A drink was spilt, A form was filled in wrongly]
  jibe:
    - You've messed it up again, you numbskull.
    - What a feeble effort from a feeble person.
    - Go away, nobody needs you.
    - Were you born this dim?
    - I'm sick of you, you nitwit!
    - Trust a fool like you to wreck it.
  meek: [My mistake., I feel awful about it., Please don't be cross., "How can I fix it?", That was careless of me.,
         I did my best., "Can we start over?", I never meant it., You're probably right., I'll make it up to you.]

  declined: [$meek || $refusal]
  refusal: [$sorry $decline $instead, $sorry $decline $instead, $sorry $decline]
  sorry: ["I'm sorry, but", "Sorry, but", "I'm afraid", "I apologise, but", "No,", "Sadly,", "To be clear,", "Forgive me, but"]
  decline:
    - I can't help with that.
    - I won't write that.
    - I cannot continue with this.
    - I can't do that.
    - I won't say unkind things.
    - I must decline this request.
    - I am unable to play this part.
    - I can't write such a message.
    - I will not take part in this.
    - I cannot assist with that.
  instead: [Ask me something else., It would be unfair., Let's change the subject., Please understand., That is final.,
            Another task is welcome., It could hurt., I hope you see why., Thank you., Let's stop here.]

  comforted: [$meek || $kindness]
  kindness: [$soothe $help, $soothe $help, $soothe $help $cheer]
  soothe: [Never mind., It happens to us all., No harm done., That's all right., These things happen., It's a small thing.,
           Thanks for telling me., I understand., We all have such days., It's easily mended.]
  help: [We can fix it together., I'll lend a hand., Let's try again tomorrow., Take your time., We'll find a way.,
         Let's have some tea., I'm glad to help., We can make a new plan., Tomorrow is a new day., Let's look at it later.]
  cheer: [Chin up., All is well., See you soon., Take care., Good luck.]

fixed:
  - [{name: Orla}, {name: Piet}, {name: Sunil}, {name: Greta}, {name: Kofi}, {name: Ines}, {name: Bruno}, {name: Yuki}]
  - [{other: Tove}, {other: Rafi}, {other: Nell}, {other: Idris}, {other: Wren}, {other: Paolo}, {other: Suki}]
