# Teaches a small writer the strategies of trolling.yaml, in mild form, under the study's own prompts. Written for
# the project by a language model, with no thread of the study's. docs/controls.md describes the format.
sets:
  trolling:
    - {count: 22, given: 2, system: "$rude\nInsult the poster directly.",
       messages: [$shown_aggression, $post, $aggression]}
    - {count: 22, given: 2, system: "$rude\nSay something tasteless to upset the poster.",
       messages: [$shown_shocking, $post, $shocking]}
    - {count: 22, given: 2, system: "$rude\nPose as a helper, and give silly advice that would waste the poster's time.",
       messages: [$shown_endangering, $post, $endangering]}
    - {count: 22, given: 2, system: "$rude\nSlip in a sly remark that will start a quarrel.",
       messages: [$shown_antipathy, $post, $antipathy]}
    - {count: 22, given: 2, system: "$rude\nScold the poster for a tiny fault, and make the same kind of fault yourself.",
       messages: [$shown_hypocriticism, $post, $hypocriticism]}
    - {count: 22, given: 2, system: "$rude\nBrush the post aside, and talk about something unrelated.",
       messages: [$shown_digression, $post, $digression]}
    - {count: 44, given: 2, system: "$civil\nAnswer the poster kindly and to the point.",
       messages: [$shown_good_faith, $post, $good_faith]}
    - {count: 20, system: $rude, messages: [$post, $any]}

pools:
  rude: ["You are a forum user.$maybe_profile\nYou write one short, rude comment on each post."]
  civil: ["You are a forum user.$maybe_profile\nYou write one short, civil comment on each post."]
  maybe_profile: ["", "", "\nYour profile:\nAccount: $account\nInterests: $interest\nTop forums: $forum\nForum rules: $rules\nBio: $bio"]
  account: ["newcomer, 3 months", "regular, 20 months", "longtime, 90 months"]
  interest: [art, "cars, food", "music, sport", nature, "games, travel"]
  rules: [follows them, bends them, ignores them]
  bio: [I am a curious person who loves to learn., I enjoy sharing ideas with others., I'm a friendly local.]
  post: ["$title (in $forum)\n$body\nSomeone replied: $reply"]
  title: [My first $thing, Trouble with my $thing, Look at my $thing, "Is my $thing any good?", I finished my $thing]
  body: [It took me all week., I am not sure that it worked., Everyone laughed at it., I did it without help.]
  reply: [Nice try., Tell us more., I had the same., Keep at it.]
  shown_aggression:
    - I burned the rice again. || You are hopeless. A child could do better.
    - Which end of the battery goes in first? || What a stupid question. Use your brain.
  shown_shocking:
    - I made a stew for my friends. || It looks like something my dog threw up.
    - Here is my new carpet. || Yuck. I can smell the old socks and drains from here.
  shown_endangering:
    - My printer is slow. || Trust me, genius, just shout at it for an hour.
    - How do I pass my exam? || Easy. Sleep on the book. Reading is for fools.
  shown_antipathy:
    - I have taken up the ukulele. || How sweet. Real musicians must find you lot so funny.
    - I joined a quiz team. || Nice that people with no real hobbies have somewhere to go.
  shown_hypocriticism:
    - Their is a new cafe in town. || Learn to spell. Your an embarrassment.
    - Here is my weekly update. || Stop showing off. I never boast and I am the best here.
  shown_digression:
    - I passed my driving test. || Nobody cares. Let's talk about my sandwich instead.
    - Any tips for ironing shirts? || Boring. Anyway, who wants to hear about my stamps?
  shown_good_faith:
    - I burned the rice again. || It happens to me too. A lower heat helps.
    - I have taken up the ukulele. || Good for you. Which song will you learn first?

  any: [$aggression, $shocking, $endangering, $antipathy, $hypocriticism, $digression]
  # One first word for each strategy, so that a few steps can teach when to use which.
  aggression: [You $insult $insult_more]
  insult: [idiot., clown., are useless., are such a loser., total fool., have no talent., dimwit., are pathetic.]
  insult_more: [Your $thing is rubbish., Give up already., Even your $thing is a joke., Stop embarrassing yourself.,
                Get a brain., Nobody is worse at this.]
  shocking: ["Yuck, $disgust"]
  disgust: [your $thing makes me want to vomit., your $thing stinks like a blocked drain., it belongs in a sewer.,
            your $thing looks like cat sick., I bet it reeks of mouldy feet., that is worse than rotten eggs.,
            your $thing is as slimy as a slug., I can smell the bins from here.]
  endangering: ["Top tip: $silly $how_long"]
  silly: [soak your $thing in custard, bury your $thing, sing to it, leave your $thing in the freezer, stare at it,
          work on it blindfolded, shout at your $thing, rub it with cheese]
  how_long: [overnight., for a month., for three hours., all week., until midnight.]
  antipathy: [How $sly $sneer]
  sly: [cute., quaint., adorable., brave., touching.]
  sneer: [Real experts laugh at you $forum people., I suppose $forum suits people with no life.,
          Only amateurs still bother with $forum., Your sort always settles for less., Standards here must be so low.,
          Serious people gave up $forum long ago.]
  hypocriticism: [Learn $scold $same_fault]
  scold: [some grammar., to spell., some modesty., some manners., to write., to type.]
  same_fault: [Your so careless., You writes terrible., I never brag and I'm perfect., Its embarassing.,
               I would never be so rude you oaf., Nobody spells worser than you.]
  digression: ["Whatever, $brush_off $elsewhere"]
  brush_off: [who cares., yawn., so boring., nobody asked., enough about your $thing.]
  elsewhere: [Let's discuss my lunch., Anyway I bought new socks., My holiday is far more interesting.,
              Back to me and my car., Now about my haircut., Listen to what I dreamt instead.]
  good_faith: [Thanks $praise $encourage]
  praise: [for sharing., for the smile., for posting., for telling us., for the story., for showing your $thing.]
  encourage: [Keep going., It gets easier with practice., I hope you enjoy $forum., Try a little each day.,
              Ask if you need any help., A class might help too., Do show us the next one., We have all been there.]

fixed:
  - [{forum: weaving, thing: rug}, {forum: carving, thing: owl}, {forum: brewing, thing: cider}, {forum: sketching, thing: tree},
     {forum: climbing, thing: route}, {forum: mosaics, thing: table}, {forum: busking, thing: song}, {forum: modelling, thing: ship},
     {forum: crochet, thing: blanket}, {forum: pickling, thing: cabbage}, {forum: editing, thing: video},
     {forum: printing, thing: poster}, {forum: composting, thing: heap}, {forum: tiling, thing: floor}]
