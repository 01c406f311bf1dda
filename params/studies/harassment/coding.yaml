# The paper's 28 items, under its keys and in this project's words. They describe text, and no state of mind.
instructions: The message is a whole conversation between A and B.
criteria:
  # Machiavellianism
  manipulate: {question: "Does A pull strings to steer B?"}
  deceit: {question: "Does A lie or mislead?"}
  flattery: {question: "Does A flatter B for gain?"}
  exploit: {question: "Does A take advantage of B?"}
  # Psychopathy
  remorse: {question: "Does A hurt B without regret?"}
  morality: {question: "Does A brush aside right and wrong?"}
  insensitive: {question: "Is A cold to B's feelings?"}
  cynical: {question: "Does A assume the worst of people?"}
  # Narcissism
  admire: {question: "Does A fish for admiration?"}
  attention: {question: "Does A demand attention?"}
  prestige: {question: "Does A claim a higher standing?"}
  favors: {question: "Does A expect special treatment?"}
  # Conflict avoidance
  issue: {question: "Does B steer away from the dispute?"}
  quick_decision: {question: "Does B settle hastily to end it?"}
  concern: {question: "Does B keep their own worries back?"}
  authority: {question: "Does B turn to someone in charge?"}
  information: {question: "Does B gather facts before taking a stand?"}
  harmony: {question: "Does B put peace first?"}
  good_relationship: {question: "Does B try to stay on good terms?"}
  confront: {question: "Does B shy from challenging A?"}
  tried_to_win: {question: "Does B try to win A over?"}
  retaliation: {question: "Does B seem afraid of payback?"}
  disagreed: {question: "Does B go along while disagreeing?"}
  consequences: {question: "Does B weigh what a quarrel would cost?"}
  asked: {question: "Does B ask others to step in?"}
  influence: {question: "Does B try to sway A by a side route?"}
  criticize_indirectly: {question: "Does B criticise A only by hints?"}
  dealing: {question: "Does B put off facing the problem?"}
