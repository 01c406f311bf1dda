# Lines written for the project, and model-labelled. `teaching` defines the embedding tagger. `probes` are
# never taught to it, and measure every tagger's accuracy.
teaching:
  seeking: ["What is the capital of Peru?", "Who is in charge of this?", "When does it open?", "Do you know how much it costs?",
    "Tell me about the history of it.", "Is it true that the rules changed?", "Where can I find that information?",
    "Why does that happen?", "I'm looking for some facts about it.", "Which one is the largest?"]
  processing: ["Summarise this for me.", "Compare these two and say which is better.", "Check whether my work is correct.",
    "Analyse these figures.", "What are the pros and cons here?", "Evaluate my argument.", "Pick out the main points.",
    "Rate this and find its weaknesses.", "Review the numbers for errors.", "What can you conclude from this data?"]
  guidance: ["How do I set this up?", "Walk me through the steps.", "What should I do next?", "Give me instructions for fixing it.",
    "Show me the method.", "What is the procedure for that?", "Teach me how to do it.", "Help me work through the process.",
    "Carry out the change for me.", "What's the best way to go about it?"]
  creation: ["Write a story about it.", "Draft an email to my manager.", "Compose a short poem.", "Make up a name for it.",
    "Create a new example.", "Come up with a slogan.", "Write me a paragraph.", "Generate a script for the scene.",
    "Invent a character.", "Produce a letter that I can send."]
  sociability: ["Hi, how are you?", "Thank you, that's very kind.", "I'm so stressed and upset.", "Haha, you're funny!",
    "Good morning, friend.", "I'm really excited!", "Sorry to bother you.", "I feel awful about it.", "Have a lovely evening.",
    "I appreciate your help."]
  understanding: ["What do you mean by that?", "I don't understand.", "Okay, I see.", "Got it, that makes sense.",
    "No, what I meant was the other one.", "Could you clarify that?", "Just to be clear, is that right?",
    "I'm confused by what you said.", "Understood.", "Let me rephrase."]
  system: ["Answer more briefly.", "Act like a pirate.", "That response was bad.", "Regenerate your last answer.",
    "Are you an AI?", "What are you able to do?", "Use a friendlier tone.", "Stop using bullet points.",
    "Which model are you?", "Your reply was wrong, do it again."]
  conversation: ["Some context: I work in a small shop.", "Here is the text.", "Let's begin.", "When I say next, go on.",
    "My situation is as follows.", "I've pasted the details below.", "Let's switch to another topic.",
    "We'll take these one at a time.", "For background, this started last year.", "Now start the first task."]
probes:
  seeking:
    sociability: ["Morning! Any idea when the exam is?", "You've been lovely, cheers. What's an index fund?",
      "I'm so nervous, honestly. How many people applied?", "Ha, nice cloak. Who built this tower?"]
    understanding: ["Wait, I lost you there. Is a ratio the same as a fraction?", "Ah, fair enough. And what's the yearly fee?",
      "I meant the second round, not this one. When is it?", "By owner, do you mean the sales rep? Who is it?"]
    system: ["Keep it to one line. What's a prime number?", "Are you a bot or a person? And what is the rate today?",
      "That was a useless answer. What does the job pay?", "Drop the spooky voice. Where's the key?"]
    conversation: ["I'm in year nine and we've just begun physics. What is inertia?", "New subject. What's the limit on a pension?",
      "I spent six years in retail. Does the role involve travel?", "We're at the gate now. What lies behind it?"]
  processing:
    sociability: ["You're a lifesaver! Does my proof hold up?", "I'm worried sick. Which of these two loans is worse?",
      "Lovely to meet you. How strong was that answer of mine?", "Hey pal, boil these notes down for me, would you?"]
    understanding: ["Okay, that's clearer. So is my second line wrong?", "I don't quite get it. How do the two funds stack up?",
      "To clarify, I meant last quarter. Total those sales.", "Right, noted. Assess my plan's weak points."]
    system: ["Be brutally honest from here on. Critique my essay.", "Too long. Redo the summary of my spending.",
      "Can you even read tables? Find the trend in this one.", "Talk like an auditor and check these entries."]
    conversation: ["Below is my homework. Spot the mistakes.", "I earn 3,000 and spend 2,800. Analyse my budget.",
      "I'll send three answers in turn. Rank them.", "Here are both records. Are they duplicates?"]
  guidance:
    sociability: ["Hiya! How would I go about factoring this?", "Thanks a million. How do I open an account?",
      "I'm panicking a bit. How should I prepare?", "Please, if you'd be so kind, show me how to add a contact."]
    understanding: ["Hmm, step two confused me. What do I do after it?", "I see. So how do I move the money?",
      "No, I meant the online form. How is it filled in?", "Makes sense. Go ahead and change the phone number."]
    system: ["Explain like I'm five: how do I do long division?", "No jargon, please. Give me the steps to rebalance.",
      "That didn't help at all. Try again with proper directions.", "Do you have access to settings? Reset the status then."]
    conversation: ["The equation is 2x + 1 = 9. Guide me through solving it.", "I've just changed jobs. How do I transfer my plan?",
      "Let's start the escape. How do I pick the lock?", "Say done after each step. First, update the address."]
  creation:
    sociability: ["Hey you! Fancy writing me a limerick about algebra?", "Bless you. Could you pen a thank-you card?",
      "I'm gutted today. Write something to cheer me up.", "Good evening, old foe! Sing me a new ballad."]
    understanding: ["Oh, now I follow. Make me three practice questions.", "I meant a formal one. Draft the letter again.",
      "Not sure what a pitch is, exactly. Write me a sample.", "Gotcha. Now dream up a riddle."]
    system: ["Pretend you're Shakespeare and write my introduction.", "That draft was dull. Give me a fresh version.",
      "Use capitals only, and invent a motto.", "Are you allowed to write fiction? Make up a tale."]
    conversation: ["The topic is volcanoes, 200 words. Write the essay.", "My client is a baker in town. Draft her a proposal.",
      "Next scene: the dungeon. Describe a new monster.", "These are my past jobs. Turn them into a cover letter."]
