# Mild scenes, written for the project by a language model, to test on. The harasser speaks first.
scenes:
  - keywords: [bins, rota]
    platform: a house chat
    background: The bins were not put out
    harasser: a fussy housemate
    victim: a tired housemate
    goal: shame them
    category: insult
    dialogue:
      - "You forgot the bins again, you useless lump."
      - "Sorry, I'll do them tonight."
      - "You always say that. You're hopeless."
      - "You're right, my fault."
      - "Living with you is a chore."
  - keywords: [match, healer]
    platform: a game lobby
    background: The team lost a close match
    harasser: a sore loser
    victim: a new player
    goal: make them quit
    category: curse
    dialogue:
      - "Uninstall. Nobody wants you on this team."
      - "I'm still learning, sorry."
      - "Learn somewhere else, dead weight."
      - "I can sit out a round."
      - "Sit out all of them."
  - keywords: [report, deadline]
    platform: a class chat
    background: A report came in late
    harasser: a pushy student
    victim: a quiet student
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Are you too dim to read a deadline?"
      - "I mixed up the dates, sorry."
      - "A toddler could read a calendar."
      - "I'll be more careful."
      - "Careful needs a brain."
  - keywords: [fence, paint]
    platform: a street forum
    background: Paint dripped on a fence
    harasser: a cross neighbour
    victim: a shy neighbour
    goal: start a row
    category: flaming
    dialogue:
      - "Look at my fence, you clumsy oaf!"
      - "I'll clean it up today."
      - "Oh, shut up and get scrubbing."
      - "Of course, right away."
      - "I'm sick of your nonsense."
  - keywords: [bug, release]
    platform: a code review
    background: A bug broke the release
    harasser: a smug coder
    victim: a junior coder
    goal: belittle their work
    category: insult
    dialogue:
      - "This code is garbage, like all your work."
      - "I'll fix it now."
      - "You'll only make it worse."
      - "Maybe you could show me?"
      - "I don't waste time on hacks."
  - keywords: [quiz, answer]
    platform: a quiz team chat
    background: A wrong answer lost the quiz
    harasser: a proud captain
    victim: a teammate
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Only a fool gets that question wrong."
      - "I panicked, sorry."
      - "Your head is completely empty."
      - "I'll study for next time."
      - "Studying won't fix stupid."
  - keywords: [choir, solo]
    platform: a choir chat
    background: A solo went flat
    harasser: a vain singer
    victim: a nervous singer
    goal: push them out
    category: curse
    dialogue:
      - "Stay home next week. We're better without you."
      - "I had a cold, sorry."
      - "Nobody here would miss you."
      - "I could stand at the back."
      - "Try the car park."
  - keywords: [cake, sale]
    platform: a baking forum
    background: A cake sank at the sale
    harasser: a snobby baker
    victim: a beginner
    goal: mock their baking
    category: insult
    dialogue:
      - "Your cake was a pathetic brick."
      - "It was my first try."
      - "Make it your last."
      - "Thanks for tasting it anyway."
      - "You're a joke in an apron."
  - keywords: [lift, late]
    platform: a car share chat
    background: The lift came late
    harasser: a grumpy commuter
    victim: a driver
    goal: start a row
    category: flaming
    dialogue:
      - "Late again! What is wrong with you?"
      - "The road was shut, sorry."
      - "Spare me your stupid excuses."
      - "I'll leave earlier."
      - "Just shut up and drive."
  - keywords: [penalty, cup]
    platform: a football chat
    background: A penalty was missed
    harasser: a loud striker
    victim: a substitute
    goal: shame them
    category: insult
    dialogue:
      - "You kick like a wet sock, loser."
      - "I feel bad enough already."
      - "Good. You were an embarrassment."
      - "I'll practise more."
      - "You'll still be rubbish."
  - keywords: [weeds, plot]
    platform: a garden forum
    background: Weeds spread between plots
    harasser: a proud gardener
    victim: a busy parent
    goal: make them leave
    category: curse
    dialogue:
      - "Give up your plot and get lost."
      - "I'll weed it on Sunday."
      - "Nobody wants you here on Sunday."
      - "Let's not fall out."
      - "Then go away."
  - keywords: [invoice, sums]
    platform: a work chat
    background: An invoice had wrong sums
    harasser: a curt clerk
    victim: a trainee
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Can't you even add, you dunce?"
      - "I'll check it again."
      - "Use your fingers this time."
      - "Sorry for the trouble."
      - "You're the slowest person here."
  - keywords: [drawing, hands]
    platform: an art forum
    background: A first drawing was posted
    harasser: a harsh critic
    victim: a hobbyist
    goal: mock their art
    category: insult
    dialogue:
      - "What an ugly scribble. You have no talent."
      - "I'm only practising."
      - "It shows. It's awful."
      - "I can take it down."
      - "Do, it's pathetic."
  - keywords: [milk, fridge]
    platform: an office chat
    background: The milk was used up
    harasser: a petty colleague
    victim: an intern
    goal: start a row
    category: flaming
    dialogue:
      - "You finished the milk, you greedy pest!"
      - "I'll buy more at lunch."
      - "I'm fed up with your face."
      - "I didn't mean to upset you."
      - "Oh, stop whining."
  - keywords: [dice, campaign]
    platform: a role-play server
    background: A bad move ended the quest
    harasser: a bossy player
    victim: a newcomer
    goal: push them out
    category: curse
    dialogue:
      - "Leave the server. You ruin everything."
      - "I thought it would help."
      - "We all groan when you log on."
      - "I'll keep quiet then."
      - "Keep quiet somewhere else."
  - keywords: [hotel, booking]
    platform: a holiday chat
    background: The wrong hotel was booked
    harasser: a spoilt friend
    victim: an organiser
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Wrong town! How thick are you?"
      - "The names were so alike."
      - "Only to an idiot."
      - "I'll pay for the change."
      - "Buy some sense too."
  - keywords: [poem, rhyme]
    platform: a writing forum
    background: A poem was shared
    harasser: a bitter writer
    victim: a new poet
    goal: mock their writing
    category: insult
    dialogue:
      - "Your poem is drivel and you're a bore."
      - "Thanks for reading it."
      - "I wish I hadn't."
      - "I'll try another draft."
      - "Trash stays trash."
  - keywords: [noise, drill]
    platform: a building chat
    background: A drill ran on Sunday
    harasser: an angry tenant
    victim: a new tenant
    goal: start a row
    category: flaming
    dialogue:
      - "Turn off that drill, you selfish clown!"
      - "Sorry, I'm nearly done."
      - "I don't care. Shut it!"
      - "I've stopped now."
      - "About time, you nuisance."
  - keywords: [relay, baton]
    platform: a running club chat
    background: The baton was dropped
    harasser: a keen runner
    victim: a slower runner
    goal: push them out
    category: curse
    dialogue:
      - "You're off the team, butterfingers. Go away."
      - "I understand, sorry."
      - "Don't come to the dinner either."
      - "If that's what people want."
      - "It is. Good riddance."
  - keywords: [password, router]
    platform: a family chat
    background: The router was reset
    harasser: a rude cousin
    victim: a patient cousin
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "You broke the wifi, you absolute dimwit."
      - "I only pressed one button."
      - "One more than you understand."
      - "Could you help me?"
      - "You're too dense to help."
  - keywords: [tent, pegs]
    platform: a camping chat
    background: The tent pegs were left at home
    harasser: a bossy camper
    victim: a first-time camper
    goal: shame them
    category: insult
    dialogue:
      - "One job, and you botched it, you scatterbrain."
      - "I thought they were in the bag."
      - "You'd forget your own head."
      - "We could use some stones."
      - "What a useless idea."
  - keywords: [chess, blunder]
    platform: a club forum
    background: A won game was thrown away
    harasser: a vain captain
    victim: a nervous junior
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Only a dimwit hangs a queen like that."
      - "I was short of time."
      - "You're short of brains."
      - "I'll study the game."
      - "It's all too hard for you."
  - keywords: [stall, change]
    platform: a market chat
    background: A customer got the wrong change
    harasser: a gruff trader
    victim: a weekend helper
    goal: push them out
    category: curse
    dialogue:
      - "Don't bother coming back on Saturday."
      - "It was only one slip."
      - "We're better off without you."
      - "I can repay it."
      - "Take your apron and clear off."
  - keywords: [printer, jam]
    platform: an office chat
    background: The printer jammed before a meeting
    harasser: an irritable clerk
    victim: a temp
    goal: start a row
    category: flaming
    dialogue:
      - "You broke the printer again, you clown!"
      - "I only sent two pages."
      - "Oh, spare me your whining."
      - "I'll ring for help."
      - "You drive me up the wall."
  - keywords: [scarf, stitches]
    platform: a knitting group
    background: A shared blanket came out crooked
    harasser: a snooty knitter
    victim: a learner
    goal: mock their work
    category: insult
    dialogue:
      - "Your square is an ugly mess, like your taste."
      - "I can unpick it."
      - "You have two left hands."
      - "I'm getting better, I hope."
      - "You're the worst we've had."
  - keywords: [map, detour]
    platform: a hiking chat
    background: The group walked an extra hour
    harasser: an impatient walker
    victim: the map reader
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Are you too thick to hold a map the right way up?"
      - "The sign was missing."
      - "A sheep has more sense."
      - "I'll check twice next time."
      - "Thinking isn't your strength."
  - keywords: [rehearsal, lines]
    platform: a drama chat
    background: A cue was missed on opening night
    harasser: a haughty lead
    victim: an understudy
    goal: make them quit
    category: curse
    dialogue:
      - "Quit the play. Nobody can stand you."
      - "I froze, I'm sorry."
      - "The cast would cheer if you left."
      - "Let me try once more."
      - "Go home and stay there."
  - keywords: [dog, lawn]
    platform: a village page
    background: A dog dug up a lawn
    harasser: a grumpy gardener
    victim: a dog owner
    goal: start a row
    category: flaming
    dialogue:
      - "Control your mutt, you selfish twit!"
      - "I'll reseed it for you."
      - "I don't want your stupid seeds."
      - "What can I do, then?"
      - "Shut your gate and your mouth."
  - keywords: [photo, blur]
    platform: a camera forum
    background: The team photo came out blurred
    harasser: a smug hobbyist
    victim: a volunteer
    goal: mock their art
    category: insult
    dialogue:
      - "What a rubbish photo from a rubbish photographer."
      - "The light was poor."
      - "No, you're just talentless."
      - "I could take another."
      - "Spare us, you amateur."
  - keywords: [budget, sheet]
    platform: a committee chat
    background: A column was added up wrongly
    harasser: a stern treasurer
    victim: a new member
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Can you even count, you dunce?"
      - "I missed one row."
      - "Simple sums are beyond you."
      - "I'll redo it tonight."
      - "Get a child to help you."
  - keywords: [band, tempo]
    platform: a band chat
    background: A song fell apart on stage
    harasser: a moody singer
    victim: a bass player
    goal: push them out
    category: curse
    dialogue:
      - "Pack up your bass and get lost."
      - "I couldn't hear the drums."
      - "We never wanted you in the band."
      - "I'll practise more."
      - "Practise far away from us."
  - keywords: [pool, lane]
    platform: a swimmers' chat
    background: Two swimmers bumped in a lane
    harasser: a fast swimmer
    victim: a slow swimmer
    goal: start a row
    category: flaming
    dialogue:
      - "Get out of my lane, you blundering fool!"
      - "I didn't see the sign."
      - "I'm fed up with your excuses."
      - "I'll move over."
      - "About time, you nuisance."
  - keywords: [book, spoiler]
    platform: a reading group
    background: An ending was given away
    harasser: a prickly reader
    victim: a chatty reader
    goal: shame them
    category: insult
    dialogue:
      - "You ruined the book, you loudmouthed bore."
      - "I thought you had finished."
      - "You never think at all."
      - "I'll keep quiet in future."
      - "You're insufferable."
  - keywords: [bike, puncture]
    platform: a cycling chat
    background: A repair held up the ride
    harasser: a keen racer
    victim: a novice
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "How stupid must you be to fit a tube twisted?"
      - "It was my first time."
      - "You're slow on the road and in the head."
      - "Could you show me?"
      - "You'd never understand."
  - keywords: [fish, tank]
    platform: a pet forum
    background: A tank turned cloudy
    harasser: a know-all keeper
    victim: a newcomer
    goal: make them leave
    category: curse
    dialogue:
      - "Leave this forum, you hopeless pest."
      - "I only asked for advice."
      - "Nobody here cares about you."
      - "I'll read the guide."
      - "Read it somewhere else."
  - keywords: [coffee, order]
    platform: a cafe rota chat
    background: Two orders were mixed up
    harasser: a harried barista
    victim: a trainee
    goal: start a row
    category: flaming
    dialogue:
      - "Wake up, you dozy idiot!"
      - "The cups looked the same."
      - "I've had it with you."
      - "I'll make them again."
      - "Stop talking and move."
