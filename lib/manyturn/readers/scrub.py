"""Removing what points to a real person from a post: handles, e-mail addresses, phone numbers and links.

These are patterns, so a name or a street address in running text is not found.
"""

import html
import re

_ENDINGS = "com|org|net|edu|gov|info|io|co|me|ly|tv|gg|be|uk|de|fr|ca|au|in|app|xyz"
_DATE = re.compile(r"\d{4}([-.])\d\d?\1\d\d?|\d\d?([-.])\d\d?\2\d{4}|(?:19|20)\d\d ?- ?(?:19|20)\d\d")

# Each begins with a look-behind and repeats a bounded number of times, so time is linear in the text.
_LINK = re.compile(r"(?:https?://|ftp://|(?<![\w@])www\.)\S*[^\s.,;:!?)\]'\"]", re.IGNORECASE)
_EMAIL = re.compile(r"(?<![\w.+'-])[\w.+'-]{1,64}(?:@| ?[\[(]at[\])] ?)[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
# "done.In the end" is a missing space, so an address with no path must have a known ending, in lower case.
_BARE_LINK = re.compile(
    r"(?<![\w@-])(?<!\w\.)(?:[\w-]{1,63}\.){1,8}"
    rf"(?:[A-Za-z]{{2,24}}/\S*[^\s.,;:!?)\]'\"]|(?:{_ENDINGS})\b/?)"
)
_HANDLE = re.compile(r"@\w(?:[\w.]{0,62}\w)?|(?<![\w/])/?u/[\w-]{2,30}")
# Seven digits or more, as a local number has.
_PHONE = re.compile(r"(?<![\d$£€])(?<!\d[.,])\+?\(?\d(?:[ .()\u2010-\u2015-]{0,3}\d){6,30}(?!\d)")


def scrub(text: str) -> str:
    """The text with `[link]`, `[email]`, `[user]` and `[phone]` in place of each."""
    # Exports spell @ as an entity or a full-width sign, which the patterns would pass over.
    text = html.unescape(text).replace("\uff20", "@")
    for pattern, mark in (
        (_LINK, "[link]"),
        (_EMAIL, "[email]"),
        (_HANDLE, "[user]"),
        (_BARE_LINK, "[link]"),
    ):
        text = pattern.sub(mark, text)
    return _PHONE.sub(lambda found: found[0] if _DATE.fullmatch(found[0]) else "[phone]", text)
