"""The ways in which writers say that they have nothing to say."""

import re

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
