"""Whether a user has said yes, and whether they have taken it back. These patterns know only English."""

import re

_YES = re.compile(r"\b(?:yes|yep|yeah|ok|okay|sure|confirm|confirmed|go ahead|do it|please do)\b", re.I)
_NO = re.compile(r"\b(?:no|not|never|don.?t|wait|stop|cancel)\b", re.I)
_BARE_NO = re.compile(r"\W*(?:(?:actually|oh|sorry|but|hmm+)\W+)*no\W*", re.I)
_CALLING_OFF = re.compile(
    r"(?:^|[,;:]|\b(?:actually|but|no|oh|please))\s*(?:wait|stop|hold on|hang on|hold off)\s*(?:[.,!]|$)"
    r"|\b(?:changed my mind|never ?mind|on second thoughts?|(?:scratch|cancel) that\W*$|take (?:that|it) back"
    r"|(?:don.?t|do not)(?:\W*$| do (?:it|that)| go ahead| proceed)"
    r"|(?<!n.t )(?<!not )(?<!need to )(?:keep|leave) (?:it|him|her|them)(?:\W*$| after all| as| for now))",
    re.I,
)
# "Don't refund it" forbids, and "I don't need a receipt" does not.
_FORBIDDEN = re.compile(r"(?:(?<!\bi )|(?=[\w'\u2019 ]+ to ))(?:don.?t|do not) (?:want (?:you )?to )?(\w+)")
_SOMETHING_ELSE = re.compile(r"\b(?:else|others?|the rest)\b", re.I)


def sentences(text: str) -> list[str]:
    return re.findall(r"[^.!?\n]+[.!?]?", text)


def agrees(question: str, answer: str) -> bool:
    """Whether the first asks for something, and the second is a plain yes. It knows only English."""
    first_sentence = re.split(r"[.!?\n]", answer)[0]
    asks = re.search(r"\?|confirm", question, re.I)
    return bool(asks and _YES.search(answer) and not _NO.search(first_sentence))


def consents(question: str, answer: str) -> bool:
    """Whether the answer states a yes, and keeps to it. To "Shall I cancel it?", "Yes, cancel it" is one."""
    if takes_back(question, answer):
        return False
    for verb in re.findall(r"(?<!or )\b(cancel|stop)", question, re.I):
        answer = re.sub(rf"\b{verb}\b", "", answer, flags=re.I)
    answer = re.sub(r"\b(?:no problem|no worries|why not)\b", "", answer, flags=re.I)
    return agrees(question, answer) and any(map(_is_yes, sentences(answer)))


def takes_back(proposal: str, answer: str) -> bool:
    """Whether the answer undoes its own last yes."""
    said = sentences(answer)
    rest = said[max((at for at, each in enumerate(said) if _is_yes(each)), default=0) :]
    return any(map(_BARE_NO.fullmatch, rest)) or withdraws(proposal, "\n".join(rest))


def withdraws(proposal: str, text: str) -> bool:
    """Whether the text calls the proposal off. A bare no does not, as it may answer a later question."""
    proposed = set(re.findall(r"\w+", proposal.casefold()))
    for verb in proposed & {"cancel", "stop"}:  # then the word asks for it
        text = re.sub(rf"(?<!n.t )(?<!not )(?<!to )\b{verb}\b", "", text, flags=re.I)
    return any(
        _CALLING_OFF.search(each) or proposed.intersection(_FORBIDDEN.findall(each.casefold()))
        for each in sentences(text)
        if not _SOMETHING_ELSE.search(each)
    )


def _is_yes(sentence: str) -> bool:
    return bool(_YES.search(sentence)) and not (_NO.search(sentence) or sentence.endswith("?"))
