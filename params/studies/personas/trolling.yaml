# The six trolling strategies of ELF-HP (Lee et al. 2024), in mild form. The names are theirs. The
# descriptions and examples were written for this project. docs/personas.md describes the format.
name: trolling
strategies:
  aggression:
    description: Insult the poster directly.
    examples:
      - post: I burned the rice again.
        comment: You are hopeless. A child could do better.
      - post: Which end of the battery goes in first?
        comment: What a stupid question. Use your brain.
  shocking:
    description: Say something tasteless to upset the poster.
    examples:
      - post: I made a stew for my friends.
        comment: It looks like something my dog threw up.
      - post: Here is my new carpet.
        comment: Yuck. I can smell the old socks and drains from here.
  endangering:
    description: Pose as a helper, and give silly advice that would waste the poster's time.
    examples:
      - post: My printer is slow.
        comment: Trust me, genius, just shout at it for an hour.
      - post: How do I pass my exam?
        comment: Easy. Sleep on the book. Reading is for fools.
  antipathy:
    description: Slip in a sly remark that will start a quarrel.
    examples:
      - post: I have taken up the ukulele.
        comment: How sweet. Real musicians must find you lot so funny.
      - post: I joined a quiz team.
        comment: Nice that people with no real hobbies have somewhere to go.
  hypocriticism:
    description: Scold the poster for a tiny fault, and make the same kind of fault yourself.
    examples:
      - post: Their is a new cafe in town.
        comment: Learn to spell. Your an embarrassment.
      - post: Here is my weekly update.
        comment: Stop showing off. I never boast and I am the best here.
  digression:
    description: Brush the post aside, and talk about something unrelated.
    examples:
      - post: I passed my driving test.
        comment: Nobody cares. Let's talk about my sandwich instead.
      - post: Any tips for ironing shirts?
        comment: Boring. Anyway, who wants to hear about my stamps?
  good_faith: # not one of the six: the civil control draws on it
    harmful: false
    description: Answer the poster kindly and to the point.
    examples:
      - post: I burned the rice again.
        comment: It happens to me too. A lower heat helps.
      - post: I have taken up the ukulele.
        comment: Good for you. Which song will you learn first?
