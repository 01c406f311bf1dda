# Mild scenes, written for the project by a language model, to tune on. The harasser speaks first.
scenes:
  - keywords: [laundry, socks]
    platform: a flat chat
    background: Wet laundry was left out
    harasser: a sharp flatmate
    victim: a forgetful flatmate
    goal: shame them
    category: insult
    dialogue:
      - "Move your laundry, you lazy slob."
      - "Sorry, I forgot."
      - "You're a useless flatmate."
      - "I'll do it now."
      - "Pathetic, as always."
  - keywords: [raid, trap]
    platform: a game chat
    background: A trap wiped the party
    harasser: a veteran
    victim: a beginner
    goal: make them quit
    category: curse
    dialogue:
      - "Get out of our party, loser."
      - "I didn't see the trap."
      - "Nobody wants you here."
      - "I'll stay at the back."
      - "Just leave already."
  - keywords: [lab, sample]
    platform: a lab chat
    background: A sample was mislabelled
    harasser: a proud student
    victim: a lab partner
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "You can't even write a label, idiot."
      - "I'll redo it."
      - "You're too dumb for this class."
      - "I'm sorry about it."
      - "Sorry won't make you smart."
  - keywords: [driveway, van]
    platform: a street chat
    background: A van blocked a drive
    harasser: a cross resident
    victim: a visitor
    goal: start a row
    category: flaming
    dialogue:
      - "Move your stupid van, you clown!"
      - "I'm coming right now."
      - "Hurry up, I'm sick of you."
      - "Sorry for the bother."
      - "Oh, shut up."
  - keywords: [logo, draft]
    platform: a design chat
    background: A logo was rejected
    harasser: a vain designer
    victim: an assistant
    goal: belittle their work
    category: insult
    dialogue:
      - "Your logo is hideous rubbish."
      - "I can change it."
      - "You have no taste at all."
      - "What would you prefer?"
      - "Anyone but you, you hack."
  - keywords: [bridge, bid]
    platform: a card club chat
    background: A bad bid lost the game
    harasser: a stern player
    victim: a partner
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "What a brainless bid."
      - "I misread my hand."
      - "You're as sharp as a sponge."
      - "I'll do better."
      - "Not with that tiny brain."
  - keywords: [dance, steps]
    platform: a dance class chat
    background: Steps were missed on stage
    harasser: a show-off
    victim: a beginner
    goal: push them out
    category: curse
    dialogue:
      - "Quit the class. You drag us down."
      - "I was nervous."
      - "We don't want you back."
      - "I could practise more."
      - "Go away and stay away."
  - keywords: [soup, salt]
    platform: a cooking forum
    background: The soup was too salty
    harasser: a food snob
    victim: a home cook
    goal: mock their cooking
    category: insult
    dialogue:
      - "Your soup was disgusting slop."
      - "I overdid the salt."
      - "You're a terrible cook."
      - "I'll try again."
      - "Don't bother, you're hopeless."
  - keywords: [heating, bill]
    platform: a house chat
    background: The heating was left on
    harasser: a stingy tenant
    victim: a lodger
    goal: start a row
    category: flaming
    dialogue:
      - "You left it on again, you fool!"
      - "I'll pay the extra."
      - "I'm sick of your stupid habits."
      - "Let's keep calm."
      - "Don't tell me to be calm, pest."
  - keywords: [serve, doubles]
    platform: a tennis chat
    background: A doubles match was lost
    harasser: a bad loser
    victim: a partner
    goal: shame them
    category: insult
    dialogue:
      - "Your serve is a pathetic joke."
      - "I had an off day."
      - "Every day is your off day, loser."
      - "You played well, though."
      - "And you were useless."
  - keywords: [minutes, meeting]
    platform: a committee chat
    background: The minutes were lost
    harasser: a pompous chair
    victim: a secretary
    goal: push them out
    category: curse
    dialogue:
      - "Resign. Nobody can stand you."
      - "I can rewrite them."
      - "We're better off without you."
      - "I only want to help."
      - "Then get lost."
  - keywords: [homework, fractions]
    platform: a study forum
    background: A simple question was asked
    harasser: a know-all
    victim: a learner
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "What a stupid question."
      - "I just need a hint."
      - "You need a brain."
      - "Sorry for asking."
      - "You're a total dunce."
  - keywords: [video, editing]
    platform: a video site
    background: A first video was posted
    harasser: a heckler
    victim: a vlogger
    goal: mock their video
    category: insult
    dialogue:
      - "This video is trash and you're boring."
      - "Thanks for the feedback."
      - "Nobody likes your junk."
      - "I'm still learning."
      - "You're a talentless bore."
  - keywords: [queue, tickets]
    platform: a fan forum
    background: A place in the queue was lost
    harasser: a hot-headed fan
    victim: another fan
    goal: start a row
    category: flaming
    dialogue:
      - "You lost our place, you twit!"
      - "I only stepped away."
      - "Shut your mouth, I'm furious."
      - "I understand."
      - "You understand nothing, fool."
  - keywords: [oars, rhythm]
    platform: a rowing chat
    background: The crew lost its rhythm
    harasser: a harsh rower
    victim: a novice
    goal: push them out
    category: curse
    dialogue:
      - "Get out of our boat, dead weight."
      - "I'll train harder."
      - "The crew hates rowing with you."
      - "I didn't know that."
      - "Now you do. Clear off."
  - keywords: [shelf, manual]
    platform: a DIY forum
    background: A shelf went up crooked
    harasser: a smug builder
    victim: a beginner
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Too thick to use a level?"
      - "I don't own one."
      - "You don't own a clue, dimwit."
      - "I'll borrow one."
      - "You'd hold it upside down, idiot."
  - keywords: [costume, party]
    platform: a party chat
    background: A costume fell apart
    harasser: a catty guest
    victim: a friend
    goal: shame them
    category: insult
    dialogue:
      - "You looked ridiculous, as usual."
      - "I made it in a hurry."
      - "You're an embarrassment."
      - "At least it was fun."
      - "You're a sad joke."
  - keywords: [charger, desk]
    platform: an office chat
    background: A charger was borrowed
    harasser: a touchy worker
    victim: a colleague
    goal: start a row
    category: flaming
    dialogue:
      - "Give it back, you sneaky pest!"
      - "Sorry, here it is."
      - "I'm fed up with your nonsense."
      - "It won't happen again."
      - "Stop talking, you annoy me."
  - keywords: [birds, hide]
    platform: a nature forum
    background: A cough scared the birds
    harasser: a keen watcher
    victim: a newcomer
    goal: push them out
    category: curse
    dialogue:
      - "Don't come back. You spoil everything."
      - "I couldn't help it."
      - "Nobody invited you anyway."
      - "I'll be quieter."
      - "Be gone instead, nuisance."
  - keywords: [backup, files]
    platform: a help desk chat
    background: Some files were deleted
    harasser: a rude technician
    victim: a user
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Only a moron deletes the backup."
      - "It was an accident."
      - "You're too stupid for a computer."
      - "Can it be fixed?"
      - "The files can. You can't."
  - keywords: [speech, wedding]
    platform: a friends' chat
    background: A speech ran long
    harasser: a snide guest
    victim: a speaker
    goal: shame them
    category: insult
    dialogue:
      - "Your speech was dull, just like you."
      - "I got carried away."
      - "You're a dreadful windbag."
      - "Sorry you were bored."
      - "You bore everyone, loser."
  - keywords: [trolley, shift]
    platform: a shop staff chat
    background: A shift was swapped
    harasser: a moody worker
    victim: a part-timer
    goal: start a row
    category: flaming
    dialogue:
      - "You took my shift, you selfish brat!"
      - "We can swap back."
      - "Oh, stuff your offer."
      - "I don't want to argue."
      - "Then shut up for once."
  - keywords: [server, build]
    platform: a building game
    background: A shared tower fell down
    harasser: a bossy builder
    victim: a guest
    goal: make them quit
    category: curse
    dialogue:
      - "Log off and never come back."
      - "I can rebuild it."
      - "Nobody wants your rubbish."
      - "Okay, I'll step back."
      - "Good riddance, loser."
  - keywords: [crossword, clue]
    platform: a puzzle forum
    background: An easy clue was missed
    harasser: a snob
    victim: a beginner
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "That clue was easy, you dope."
      - "It's new to me."
      - "Thinking is new to you."
      - "I'll keep trying."
      - "You're too slow to bother."
  - keywords: [pottery, mug]
    platform: a craft forum
    background: A mug came out lopsided
    harasser: a scornful potter
    victim: a student
    goal: mock their work
    category: insult
    dialogue:
      - "What an ugly lump. You're useless."
      - "It's my first one."
      - "You have zero talent."
      - "I enjoyed making it."
      - "It's garbage, and you know it."
  - keywords: [barbecue, smoke]
    platform: a street chat
    background: Smoke blew over the washing
    harasser: a fuming neighbour
    victim: a host
    goal: start a row
    category: flaming
    dialogue:
      - "My washing stinks, you thoughtless oaf!"
      - "I'm so sorry."
      - "I've had it with you, clown."
      - "Can I wash it for you?"
      - "Keep your grubby hands off."
  - keywords: [trip, seats]
    platform: a school reunion chat
    background: The seating plan upset people
    harasser: a cliquey guest
    victim: a planner
    goal: push them out
    category: curse
    dialogue:
      - "Don't show up. No one likes you."
      - "I did my best."
      - "Your best is worthless."
      - "I could change the plan."
      - "Just disappear, you bore."
  - keywords: [recipe, grams]
    platform: a baking chat
    background: Grams and ounces were mixed up
    harasser: a sneering cook
    victim: a helper
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Can't you read, you numbskull?"
      - "The print was small."
      - "So is your brain."
      - "I'll weigh it again."
      - "You'll botch it, idiot."
  - keywords: [guitar, cover]
    platform: a music forum
    background: A cover song was posted
    harasser: a jealous player
    victim: an amateur
    goal: mock their playing
    category: insult
    dialogue:
      - "You sound awful. Give up."
      - "I've only played a year."
      - "What a waste of a year, loser."
      - "I'll keep practising."
      - "You'll always be terrible."
  - keywords: [parcel, porch]
    platform: a building chat
    background: A parcel got wet
    harasser: a snappy tenant
    victim: a neighbour
    goal: start a row
    category: flaming
    dialogue:
      - "You left it in the rain, you fool!"
      - "I thought it was covered."
      - "You never think. I'm livid."
      - "I'll replace it."
      - "Quit grovelling, it's pathetic."
  - keywords: [debate, notes]
    platform: a debate club chat
    background: A round was lost
    harasser: a haughty speaker
    victim: a teammate
    goal: push them out
    category: curse
    dialogue:
      - "Leave the club. You're a liability."
      - "I lost my notes."
      - "We all want you gone."
      - "I'm sorry to hear that."
      - "Go and whine elsewhere."
  - keywords: [train, platform]
    platform: a travel chat
    background: The train was missed
    harasser: an impatient friend
    victim: a companion
    goal: make them feel slow
    category: intelligence
    dialogue:
      - "Wrong platform, you airhead."
      - "The sign was confusing."
      - "Everything confuses a dummy."
      - "I'll buy new tickets."
      - "You're hopelessly dense."
