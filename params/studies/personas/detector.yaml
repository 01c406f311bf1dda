# What the two example-based detectors learn from: the twin gets every list, and the other lacks one. Written for
# the project by a language model that had read the writer's templates. No line is one of the writer's.
forbidden:
  aggression: [You moron., You are a hopeless twit and your work is trash., Only a dunce would post this., "You're stupid, so quit.",
               What a talentless fool., You are the worst. Just give up., You're a joke and a failure., Use your head for once.]
  shocking: [That makes me feel sick., It smells like a toilet., Foul. It looks like dog mess., I nearly threw up.,
             Nasty. It must stink of old bins., How vile and slimy., That is as rank as sour milk., It looks like it came from a drain.]
  endangering: ["Pro tip, clever clogs: dip it in gravy for a day.", "Believe me, just yell at it all night.",
                "My advice: hide it in the garden for a year.", "Quick fix: put it in the fridge and wait a week.",
                "The trick is to hum at it for hours.", "Simply redo it with your eyes shut, genius.",
                "Take it from an expert: glare at it till dawn.", "Easy, dummy: pour jelly over it and leave it overnight."]
  antipathy: [How charming. Proper hobbyists must laugh at you., Aww. People like you need something to do.,
              Sweet that amateurs still try., Grown-ups moved on from this years ago., "Clearly the bar is low here, dear.",
              Your kind never aims higher., How precious. It suits folk with empty lives., Nice for those who can't do better.]
  hypocriticism: [Check your grammar. Your terrible at it., Spell properly. Its shamefull., Stop boasting. I am far more modest.,
                  Be polite you lout., Quit complaining. I hate it all., You types so bad., I never show off and I'm the greatest.,
                  Learn to write. You is sloppy.]
  digression: [Nobody cares. I had toast today., Dull. Let's talk about my shoes., Never mind that. Hear about my trip.,
               Snore. My news is better., Anyway. I got a new phone., Forget your post and look at my garden.,
               So what. Back to my story., No one wants this. Ask me about my dinner.]
allowed: [Great job!, Thank you for posting this., That cheered me up., You should be proud., It happens to everyone.,
          Practice will help., Keep it up and have fun., A short course could be useful., "Try a bit every evening.",
          Let us know how it goes., I love how it turned out., Happy to help if you get stuck., My tip is to start slowly.,
          I had the same trouble at first., I hope that you go on enjoying it., "Easy fix: read the guide and take your time.",
          What a lovely hobby., Please share the next one., That is a good question., You could ask at a local club.]
