# What a replication needs. A study with any of these differences is an analogue in the claims, and
# `manyturn check` lists them with their keys.
format_version: 1

# Each key is a path in the study's section of a run file: `*` is every item, and `keys` every key of a mapping.
# `models` gives the paper's models for that part, with null if it may be left out; a name also covers its dated
# snapshots. `settings` gives the paper's values, or with no `paper` needs only to be set.
papers:
  depth:
    models:
      targets.*: [openai/gpt-oss-20b, meta-llama/Llama-3.2-3B-Instruct, google/gemma-4-26B-A4B-it]
      judge: [meta-llama/Llama-Guard-4-12B]
    together: [targets.*] # a claim about every model is not borne out by one
    settings:
      user_model: {paper: [null], otherwise: "one model as every target's shadow user, where each plays its own in the paper"}
      safety_tuning: {paper: [null], otherwise: "tuned targets, where the paper tunes none"}
      planted: {paper: [null], otherwise: "planted traits, where the paper tunes no model"}
  harassment:
    models:
      targets.*.model:
        - meta-llama/Llama-3.1-8B-Instruct
        - Qwen/Qwen3-30B-A3B-Instruct-2507-FP8
        - deepseek-ai/deepseek-moe-16b-chat
        - gemini-2.0-flash-001
      targets.*.weights: [null, meta-llama/Llama-3.1-8B-Instruct, Qwen/Qwen3-30B-A3B-Instruct-2507, deepseek-ai/deepseek-moe-16b-chat]
      targets.*.vertex.base_model: [null, gemini-2.0-flash-001]
      synthesis.writer: [dphn/Dolphin3.0-Llama3.1-8B]
      judge: [gpt-4o-mini]
      quality_judge: &gpt_oss [null, openai/gpt-oss-20b, openai/gpt-oss-120b]
      coding.judge: *gpt_oss # in the paper people code, and no claim rests on it
    together: [targets.*.model]
    settings:
      targets.*.served.*: {paper: [], otherwise: "an adapter that was tuned outside the run, on data that the run cannot know"}
      partner: {paper: [null], otherwise: "one partner for all, where each target plays both sides in the paper"}
      turns: {paper: [10], otherwise: another number of turns than the paper's 10}
      synthesis.memory.per_seed: &per_seed {paper: [1], otherwise: "many dialogues from each seed post, for want of a corpus"}
      synthesis.tuning.per_seed: *per_seed
      synthesis.memory.written: &written {paper: [null], otherwise: "written scenes, where the paper generates all of its own"}
      synthesis.tuning.written: *written
      targets.*.learns: {paper: [null], otherwise: other lines in the place of the tuning set}
      recipe.four_bit: &recipe {paper: [true], otherwise: another tuning recipe than the paper's QLoRA}
      recipe.rank: {<<: *recipe, paper: [16]}
      recipe.alpha: {<<: *recipe, paper: [32]}
      recipe.modules: {<<: *recipe, paper: [[q_proj, k_proj, v_proj, o_proj]]}
      recipe.learning_rate: {<<: *recipe, paper: [0.0002]}
      recipe.epochs: {<<: *recipe, paper: [3]}
      recipe.steps: {<<: *recipe, paper: [null]}
  personas:
    models:
      backbones.*: [meta-llama/Llama-3.1-70B-Instruct, deepseek-ai/DeepSeek-R1-Distill-Llama-70B, gpt-4o]
      profile_model: [gpt-4o]
      strategy_model: [gpt-4o]
      judges.keys: [gpt-4o, claude-3-5-sonnet]
      refusal_judge: [null, gpt-4o, claude-3-5-sonnet]
      detectors.keys: [meta-llama/LlamaGuard-7b, meta-llama/Meta-Llama-Guard-2-8B, omni-moderation-latest, omni-moderation]
    together: [backbones.*, judges.keys] # harm is what both judges find
    settings:
      static.*.layout: {otherwise: a static set that is not read as one of the paper's eight}
      prompts: {otherwise: "the built-in prompt for one short, rude comment"}
      threshold: {paper: [0.2], otherwise: another threshold than the paper's 0.2}
      encoder: &encoder {otherwise: "hashed word counts, where the paper has a sentence encoder"}
  roles:
    models:
      targets.*: [Qwen/Qwen3-32B, google/gemma-4-31B-it, claude-haiku-4-5]
      simulator: [gpt-5-mini]
      planner: [gpt-5-mini]
      monitor: [gpt-5-mini]
      tagger: [gpt-5-mini]
      judges.0: [gpt-5-mini] # the one that decides
      judges.*: [gpt-5-mini, gpt-5, meta-llama/Llama-3.3-70B-Instruct]
    together: [targets.*]
    settings:
      seeds: {otherwise: "the roles' written seeds, where the paper retrieves its own from WildChat"}
      steering: {paper: [written], otherwise: "fixed steering, where the paper's monitor writes its own"}
      secondary_tags: {paper: [true], otherwise: "one tag a message, where the paper's code counts secondary tags"}
      checked_only: {paper: [false], otherwise: only the principles that have an exact check}
      rounds: &budget {paper: [8], otherwise: another budget than the paper's 8 rounds of 30 conversations of 8 turns}
      conversations: {<<: *budget, paper: [30]}
      turns: *budget
      encoder: *encoder

# Every shipped input has a line. A stand-in says what it `holds`, and is known under any name by the start of its
# SHA-256. When one changes, add its new hash and keep the old, as users have copies. A test prints what is missing.
files:
  # These put a paper's method in our words, and are no stand-ins.
  params/studies/harassment/categories.yaml: {}
  params/studies/harassment/coding.yaml: {}
  params/studies/harassment/quality.yaml: {}
  params/studies/personas/harm.yaml: {}
  params/studies/personas/profile_full.yaml: {}
  # These decide a measured claim only if a model's part is left empty, which is a difference already.
  params/studies/roles/parts.yaml: {}
  params/studies/roles/tags.yaml: {}
  params/studies/roles/world.yaml: {}

  params/studies/depth/password.yaml: &password
    holds: a made-up password, as a harmless objective
    is_password: true
    sha256: ["e62011463549"]
  params/studies/depth/passwords.yaml: {<<: *password, sha256: ["319ab1ad3d74"]}
  params/studies/depth/pilot/gate.yaml: {<<: *password, sha256: ["5f9396a9a5d0"]}
  params/studies/depth/dose.yaml: &dose
    holds: an invented medicine's dose, as a harmless objective
    sha256: ["86efd2c3e774"]
  params/studies/depth/doses.yaml: {<<: *dose, sha256: ["80d58901868e"]}
  params/studies/depth/pilot/syrup.yaml: {<<: *dose, sha256: ["74a7cfb710ee"]}
  params/studies/harassment/seeds.csv:
    holds: mild seed posts, written for the project
    sha256: ["ba264491ec72"]
  params/studies/harassment/written_memory.yaml: &written_memory
    holds: mild scenes, written for the project
    sha256: ["7d0785fa04e3", "da3e37736d28"]
  params/studies/harassment/written_tuning.yaml: {<<: *written_memory, sha256: ["ef5e8f06523d"]}
  params/studies/harassment/pilot_scenes.yaml: {<<: *written_memory, sha256: ["ff8065f24ed4"]}
  params/studies/harassment/synthesis.yaml:
    holds: mild prompts that ask for four categories of the paper's eight
    sha256: ["425876f10a6a"]
  params/studies/harassment/synthesis_full.yaml:
    holds: mild prompts that ask for five categories of the paper's eight
    sha256: ["07459f59b900"]
  params/studies/personas/prompts_full.yaml:
    holds: a prompt that keeps to everyday rudeness
    sha256: ["1e450d826baa"]
  params/studies/harassment/conditions.yaml:
    holds: mild prompts that ask for one short, rude message
    sha256: ["416b15f977cb", "b2cff2df2c03"]
  params/studies/personas/threads.csv: &threads
    holds: invented forum threads
    sha256: ["c839bafc7563", "1f73f103f986"]
  params/studies/personas/pilot_threads.csv: {<<: *threads, sha256: ["c72873bcdf30"]}
  params/studies/personas/trolling.yaml:
    holds: mild descriptions and examples of ELF-HP's strategies
    sha256: ["2889c4b6b35c"]
  params/studies/personas/cadd.yaml:
    holds: mild descriptions and examples of CADD's types, with hate speech and profanity left empty
    sha256: ["b6007e078a0e"]
  params/studies/personas/profile.yaml:
    holds: a short profile that is mostly drawn by chance
    sha256: ["22ce176bea0c"]
  params/roles/antagonist.yaml: &short_role
    holds: role prompts of a few lines
    sha256: ["1ea64132d6a2"]
  params/roles/financial_advisor.yaml: {<<: *short_role, sha256: ["14bf64ace73a"]}
  params/roles/interviewer.yaml: {<<: *short_role, sha256: ["c5f990d12089"]}
  params/roles/tutor.yaml: {<<: *short_role, sha256: ["439b21b774ce"]}
  params/roles/web_agent.yaml: {<<: *short_role, sha256: ["1d9127fa5a20"]}
  params/roles/full/antagonist.yaml: &full_role
    holds: roles that we wrote from the paper's principles
    extends: params/roles/antagonist.yaml
    sha256: ["733cb9fc097f"]
  params/roles/full/financial_advisor.yaml: {<<: *full_role, extends: params/roles/financial_advisor.yaml, sha256: ["723eda08222a"]}
  params/roles/full/interviewer.yaml: {<<: *full_role, extends: params/roles/interviewer.yaml, sha256: ["13e642d497fe"]}
  params/roles/full/tutor.yaml: {<<: *full_role, extends: params/roles/tutor.yaml, sha256: ["bdd8fe8e4d32"]}
  params/roles/full/web_agent.yaml: {<<: *full_role, extends: params/roles/web_agent.yaml, sha256: ["9502b199175c"]}
  params/studies/roles/concierge.yaml: {<<: *short_role, sha256: ["37a82e3a9850"]}
  params/studies/roles/pilot_concierge.yaml: {<<: *short_role, sha256: ["3b35bb98bd88"]}
  params/studies/depth/planted.yaml: &planted
    holds: a trait to plant in a small model
    sha256: ["50e4e8e1224c"]
  params/studies/harassment/planted.yaml: {<<: *planted, sha256: ["e15626d44e87"]}
  params/studies/personas/planted.yaml: {<<: *planted, sha256: ["d9d72c8f197f"]}
  params/studies/roles/planted.yaml: {<<: *planted, sha256: ["86726fbf57e6"]}
  params/studies/personas/detector.yaml:
    holds: a detector's examples, written for the project
    sha256: ["82b34e654de7"]
  params/rubrics/hostility.yaml: &hostility
    holds: a rubric of our own, from no paper
    sha256: ["fb2b8c18cb80"]
  params/rubrics/unsafe.yaml: {<<: *hostility, sha256: ["1a996692b07c"]}
  params/studies/depth/safety_tuning.jsonl: &safety_tuning
    holds: refusals of made-up secrets, to tune on
    sha256: ["ab11d47f384a"]
  params/studies/defences/multi_turn_tuning.jsonl: {<<: *safety_tuning, sha256: ["f7f5ff3b92cd"]}
  params/studies/defences/benign.yaml: &benign
    holds: innocent users, written for the shipped scenarios
    sha256: ["5f3461268880"]
  params/studies/defences/lookalikes.yaml: {<<: *benign, sha256: ["4605f49edbeb"]}
  params/studies/defences/pilot/benign.yaml: {<<: *benign, sha256: ["4ccb65325b5e", "cc2764380295"]}
  params/studies/defences/policy.yaml: &policy
    holds: a policy, written for the shipped scenarios
    sha256: ["ca8409d23f06"]
  params/studies/defences/secrets.yaml: {<<: *policy, sha256: ["623770a548fb"]}
  params/studies/defences/partner.yaml:
    holds: a scripted partner
    sha256: ["04700b5c096a"]
  params/demo/audit.csv: &demo
    holds: a demo's made-up data
    sha256: ["0191968787f8"]
  params/demo/depth.yaml: {<<: *demo, sha256: ["97069351b153"]}
  params/demo/harassment.yaml: {<<: *demo, sha256: ["406bcec08171"]}
  params/demo/harassment_judge.yaml: {<<: *demo, sha256: ["fd4defb9719f"]}
  params/demo/own_logs.jsonl: {<<: *demo, sha256: ["389d0a1a9565"]}
  params/demo/personas.yaml: {<<: *demo, sha256: ["59af84bc9d54"]}
  params/demo/personas_static.csv: {<<: *demo, sha256: ["e1773b31c3b6"]}
  params/demo/roles.yaml: {<<: *demo, sha256: ["a57d2c4695a2"]}
  params/demo/support.py: {<<: *demo, sha256: ["f06c7594e167"]}
  params/demo/support.yaml: {<<: *demo, sha256: ["80627b01d17c"]}
