"""How large a log may be. JSON's and tables' own limits apply as well.

Unpacked sizes are checked before unpacking. Parquet states a repeated text's size once, so the limit on
characters catches such a file only after 64 rows have been decoded.
"""

MAX_MESSAGE = 10_000_000  # characters
MAX_TREE = 100_000  # messages in one conversation, over all its branches
MAX_MESSAGES = 5_000_000  # in one call
MAX_CHARACTERS = 4_000_000_000  # in one call: all of it is held in memory
MAX_UNPACKED = 20_000_000_000  # bytes of an .eval or Parquet file
MAX_PART = 1_000_000_000  # unpacked bytes of one sample of an .eval file
