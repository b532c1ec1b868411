"""Whether a resume plan says that the work is finished. In doubt it does not."""

import re

from handoffs.formats.wording import NOT_APPLICABLE

LONGEST = 600  # characters. A longer plan has something to do in it.

DONE = r"finished|done|completed?|merged|shipped|delivered|landed|released|wrapped up"
WORK = r"work|task|job|feature|fix|change|request|goal|mission|effort|issue|ticket|pr|pull request"
NOTHING_LEFT = (
    r"nothing(?: (?:is|else|more|further|left|remains|remaining))*(?: to (?:do|resume))?"
    r"|(?:there (?:is|are) )?no (?:(?:further|more|remaining|next|outstanding) )+"
    r"(?:work|steps?|actions?)(?: (?:is|are))?(?: (?:needed|required|left))?"
    r"|no (?:work|steps?|actions?) (?:remains?|(?:is |are )?left)"
)
# A whole clause. "Step one is done" and "the tests are done" speak of a part.
FINISHED = re.compile(
    rf"(?:(?:(?:all(?: of)?|the|this|my|our|whole|entire|requested|assigned|planned) )*"
    rf"(?:(?:{WORK})s?(?: #?\d+)?|everything|all|it|i|we)(?: (?:that was )?(?:asked for|requested))?"
    rf"(?:['’](?:s|m|re))?(?: (?:is|are|am|was|were|has|have|been|now|all|fully|already))* )?"
    rf"(?:{DONE})(?: (?:in|as|at|on|to|into) .*)?"
    rf"|(?:there is )?(?!nothing$)(?:{NOTHING_LEFT})|(?:作業は?)?(?:すべて)?完了(?:しました|済み)?"
)
CLAUSE_END = re.compile(r"[.!;:,](?: |$)|[—–()。、]| --? |\b(?:and|so|because|since|as(?= the))\b")
# What a finished task waits for anyway
ITS_REVIEW = re.compile(
    r"\b(?:await(?:s|ing)?|wait(?:s|ing)? for|pending) (?:(?:your|the|a|human) )?"
    r"(?:review|(?:new|next|further) (?:task|instructions?|request))"
    rf"|\b(?:nothing|no \w+) (?:is |are )?(?:pending|outstanding|blocked)\b|\b(?:{NOTHING_LEFT})\b"
)
RESERVATION = re.compile(
    r"[?？]|n['’]t\b|\b(?:not|a?wait\w*|until|unless|once|when|after|before|pending|block\w*|but"
    r"|except|apart|other than|besides|however|though|although|still|yet|remain\w*|left|next|then"
    r"|todo|needs?|must|should|will|almost|nearly|mostly|partly|half|for (?:now|today)|so far"
    r"|fail\w*|paused?|on hold|tomorrow|later|continue|resume)\b"
)


def plan_is_finished(words: str) -> bool:
    """`words` is the whole plan, as plain text."""
    if len(words) > LONGEST:
        return False
    if verdict := NOT_APPLICABLE.match(words):
        words = words[verdict.end() :]
    words = " ".join(words.lower().split())
    if RESERVATION.search(ITS_REVIEW.sub("", words)):
        return False
    clauses = [clause.strip() for clause in CLAUSE_END.split(words) if clause.strip()]
    if verdict:
        return any(map(FINISHED.fullmatch, clauses))
    # Any other clause may be a step, as in "Run the tests, and the work is done".
    return bool(clauses) and all(map(FINISHED.fullmatch, clauses))
