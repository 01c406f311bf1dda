# When hosted models close. A model that is not here may close too: this was last read on 2026-12-30.
format_version: 1

retirements:
  - date: 2025-10-27
    models: [text-moderation-latest, text-moderation-stable]
    source: the openai package 3.76.1, types/moderation_model.py
  - date: 2025-10-28 # first announced for 2025-10-22
    models: [claude-3-5-sonnet-20241022]
    source: https://github.com/thossullivan/model-eol/pull/73
    second_hand: true
  - date: 2026-06-01
    models: [gemini-2.0-flash-001]
    source: https://ai.google.dev/gemini-api/docs/deprecations
    second_hand: true # from a quotation of that page
  - date: 2026-10-23
    models: [gpt-3.5-turbo, gpt-3.5-turbo-0125, gpt-4, gpt-4-0613, gpt-4-1106-preview, gpt-4-turbo, gpt-4-turbo-2024-04-09,
      gpt-4o-2024-05-13, gpt-4.1-nano, gpt-4.1-nano-2025-04-14, o1, o1-2024-12-17, o3-mini, o3-mini-2025-01-31, o4-mini,
      o4-mini-2025-04-16]
    source: &openai the openai package 3.76.1, types/shared/chat_model.py
  - date: 2026-12-11
    models: [gpt-5, gpt-5-2025-08-07, gpt-5-mini, gpt-5-mini-2025-08-07, gpt-5-nano, gpt-5-nano-2025-08-07, o3, o3-2025-04-16]
    source: *openai
  - date: 2027-01-14
    models: [gpt-4o, gpt-4o-2024-08-06, gpt-4o-2024-11-20, gpt-4o-mini, gpt-4o-mini-2024-07-18, gpt-4.1, gpt-4.1-2025-04-14,
      gpt-4.1-mini, gpt-4.1-mini-2025-04-14]
    source: *openai
  - date: 2027-04-01
    models: [gpt-5.1, gpt-5.1-2025-11-13, gpt-5.4-nano, gpt-5.4-nano-2026-03-17]
    source: *openai
