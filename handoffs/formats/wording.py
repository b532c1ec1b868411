"""What a block's own words say that it is: a question, an option, or a matter that is closed."""

import re

from fleet.text.inline import Style
from fleet.text.tree import Block

QUESTION_MARK = re.compile(r"\?(?![\w=])|？|か。")
REQUEST = re.compile(
    r"(?i)\b(?:please|let me know|tell me|(?:I|we)(?: \w+)? need\b(?! no)|your (?:call|decision)"
    r"|(?<!nothing )needs? (?:your|a decision|approval|sign-off)|waiting (?:for|on) you)"
    r"|^\W*(?:need|confirm|decide|approve|decision needed)\b"
)
INTERROGATIVE = re.compile(
    r"(?i)(?:^|[.:—–,] )\W*(?:and |also,? )?(?:wh(?:at|ich|o|om|ose|en|ere|y)|how|should|shall|can"
    r"|could|may|must|will|would|do|does|did|is|are|was|were|has|have|ok(?:ay)? to)\b|か[？?。]"
)
# Q1, L-2, OQ3, Question 4, (5)
LABEL = re.compile(r"\W{0,3}(?:(?:[OL]?Q|L|(?i:question) ?)[-#]?\d{1,3}\b|Q:|\d{1,2}\) )|• ")
OPTION = re.compile(r"(?i)\W{0,3}(?:(?:option|alternative) \w\b|[a-e][).:] |or\b)")
DETAIL = re.compile(
    r"(?i)\W{0,3}(?:my |our )?(?:options?|alternatives?|recommend(?:ation|ed)|advice|suggestion"
    r"|context|background|default|impact|why(?: it matters)?|note|pros|cons|trade-?offs?|blocks"
    r"|lean(?:ing)?|if (?:yes|no|unanswered)|推奨|選択肢)(?: \([^()]*\))?(?: ?[:：—–]|\.?$)"
)
OFFERS_A_CHOICE = re.compile(r"(?i)\b(?:options?|alternatives|choices|choose|pick|either|ways)\b")
CLOSED = r"answered|resolved|settled|decided|closed|withdrawn"
SETTLED = re.compile(
    rf"(?i)\[x\] |[✅✔☑]|\W*(?:(?:already|previously|recently) )?(?:{CLOSED})"
    r"(?: (?:questions|earlier|today|(?:this|last) session))?(?: ?[:\])(—–]|\.?$)"
    rf"|.*(?:\?\W+|[(\[])(?:{CLOSED})(?:[:\])]| [—–]|\.?$)"
)
STRUCK_OUT = re.compile(r"(?:\S{1,12} )?~~")
TOPIC = re.compile(r"[^:.]{1,30}: ")
WORDS_OF_A_SENTENCE = 6

# The ways in which writers say that they have nothing to say
FOR_NOW = (
    r"(?:(?:for|at|in|from) )?(?:this (?:session|time|point|stage|round|handoff|task|work)"
    r"|now|the moment|present)|right now|so far|yet|here|today|currently"
)
# What follows shows that the word is a verdict, and not the subject of a sentence.
THEN_A_PAUSE = (
    rf"(?=[)\]]?(?:$|[.!:;](?!\w)| ?[—–(]| --? |,(?! \S+(?:,| and | or ))"
    rf"| (?:because|since|as (?:there|this|we|I|no)|{FOR_NOW})\b))"
)
NOT_APPLICABLE = re.compile(
    rf"[(\[]?(?:n/a|not applicable|none){THEN_A_PAUSE}[)\]]?", re.IGNORECASE
)
WAITING = r"open|pending|outstanding|blocking|new|urgent|remaining|needed|required|further|else"
NO_QUESTIONS = re.compile(
    r"\W*(?:currently,? |for now,? )?(?:there (?:are|is) |(?:I|we) have )?(?:currently )?(?:"
    r"(?:no|zero|(?:I|we) (?:don[’']t|do not) have any) (?:[\w/-]+ ){0,3}"
    r"(?:questions?|blockers|open (?:items|points)|(?:input|decisions?) (?:is |are )?(?:needed|required|pending))\b"
    rf"|(?:none|nothing)(?: is| are)?(?: (?:{WAITING}|to ask|from me|for you|for the \w+))*{THEN_A_PAUSE}"
    r"|nothing (?:is |that )?(?:needs|requires|awaits|awaiting|waiting|blocked)\b"
    r"|none of (?:these|them|this|the above)\b"
    r"|(?:all|everything)(?: [\w-]+){0,5} (?:answered|resolved|settled)\b"
    r"|(?:質問は)?(?:特に)?(?:なし|無し|ありません)|keine\b|aucune?\b|ningun[ao]\b|nenhuma\b"
    r")|\W*$",
    re.IGNORECASE,
)


def words(block: Block) -> str:
    """Its text, without the marks that code may hold."""
    pieces = ["code" if span.style is Style.CODE else span.text for span in block.spans]
    return " ".join("".join(pieces).split())


def has_question_mark(block: Block) -> bool:
    return bool(QUESTION_MARK.search(words(block)))


def asks(block: Block) -> bool:
    return has_question_mark(block) or bool(REQUEST.search(words(block)))


def stands_alone(block: Block) -> bool:
    """As “Should it round up?” does. “Round up?” is only an option."""
    text = words(block)
    if is_detail(block) or not asks(block):
        return False
    if is_labelled(block) or INTERROGATIVE.search(text) or REQUEST.search(text):
        return True
    return len(text.split()) >= WORDS_OF_A_SENTENCE


def is_labelled(block: Block) -> bool:
    return bool(LABEL.match(block.text))


def is_detail(block: Block) -> bool:
    """It belongs to the question above it."""
    return bool(OPTION.match(block.text) or DETAIL.match(block.text))


def offers_a_choice(block: Block) -> bool:
    return has_question_mark(block) or bool(OFFERS_A_CHOICE.search(block.text))


def is_settled(block: Block) -> bool:
    return bool(STRUCK_OUT.match(block.source) or SETTLED.match(block.text))


def says_none(block: Block) -> bool:
    """Also after a topic, as in "Blocking: none"."""
    if asks(block):
        return False
    text = words(block)
    readings = (text, TOPIC.sub("", text, count=1))
    return any(NOT_APPLICABLE.match(each) or NO_QUESTIONS.match(each) for each in readings)
