"""A person's words in the line that Claude Code writes for a tool's result.

A tool can print any of the CLI's sentences. So each rule here rests on the name of the tool that
was called, or on a field that only the CLI writes.
"""

import re

from fleet.terminal.payloads import Json, as_object, as_objects
from fleet.terminal.transcripts.entries import THE_PLAN, Occasion, ReadRemark
from fleet.terminal.transcripts.values import as_name, as_text, call_in_short, text_of

REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was"
    " a file edit, the new_string was NOT written to the file). To tell you how to proceed, the"
    " user said:\n"
)
ADVICE_AFTER_A_REFUSAL = "\n\nNote: The user's next message may contain a correction"
WANTS_TO_TALK = ("The user wants to clarify these questions.", "The user has indicated they have")
PLAN_REQUEST = "Implement the following plan:\n\n"
AFTER_THE_PLAN = "\n\nIf you need specific details from before exiting plan mode"
FEEDBACK = "\n\nUser feedback on this plan: "
QUESTION_TOOL = "AskUserQuestion"
PLAN_TOOLS = ("ExitPlanMode", "exit_plan_mode")
# The CLI words the opening of these tools' errors. An MCP server words its own.
WORDED_BY_THE_CLI = (
    *("Edit", "MultiEdit", "Write", "NotebookEdit", "Read", "Glob", "Grep"),
    *("WebFetch", "WebSearch", "Skill", "EnterPlanMode", QUESTION_TOOL, *PLAN_TOOLS),
)
# The earliest version seen to open a command's error with its exit code. In 1.0 it is bare output.
NAMES_THE_EXIT_CODE = (2, 0, 76)


def may_hold_remarks(record: Json, result: Json) -> bool:
    """Few results do, and only for those is the call looked up."""
    decision = as_object(record.get("permissionDecision"))
    if decision and not as_text(decision.get("source")).startswith("user"):
        return False  # a rule or a hook decided
    if result.get("is_error"):
        return "userFeedback" in record or text_of(result.get("content")).startswith(REFUSED)
    outcome = as_object(record.get("toolUseResult"))
    return bool(outcome.keys() & {"answers", "plan", "isAgent"} or words_beside(record))


def remarks_in(record: Json, result: Json, call: Json) -> list[ReadRemark]:
    tool = as_name(call.get("name"))
    arguments = as_object(call.get("input"))
    outcome = as_object(record.get("toolUseResult"))
    if result.get("is_error"):
        words = words_of_refusal(record, result, tool)
        if tool == QUESTION_TOOL and words.startswith(WANTS_TO_TALK):
            return answers_so_far(words, arguments)
        return [ReadRemark(Occasion.REFUSAL, words, about(tool, arguments))]
    if tool == "ToolSearch":  # beside its result the CLI says "Tool loaded."
        return []
    remarks = answers_in(outcome) if tool == QUESTION_TOOL else []
    if tool in PLAN_TOOLS and not outcome.get("isAgent"):
        # The outcome has the plan as the person left it, if they edited it.
        remarks.append(
            ReadRemark(Occasion.PLAN, as_text(outcome.get("plan") or arguments.get("plan")))
        )
    return [*remarks, ReadRemark(Occasion.APPROVAL, words_beside(record), about(tool, arguments))]


def about(tool: str, arguments: Json) -> str:
    if tool in PLAN_TOOLS:
        return THE_PLAN
    return call_in_short(tool, arguments)


def words_beside(record: Json) -> str:
    """A tool's text lies inside its result's block. What is typed with an approval lies beside."""
    blocks = as_objects(as_object(record.get("message")).get("content"))
    texts = (as_text(block.get("text")) for block in blocks if block.get("type") == "text")
    added = ("<system-reminder>", "[Request interrupted by user")
    return "\n".join(text for text in texts if not text.lstrip().startswith(added))


def words_of_refusal(record: Json, result: Json, tool: str) -> str:
    if "toolDenialKind" in record:
        is_a_refusal = record["toolDenialKind"] == "user-rejected"
    elif "permissionDecision" in record:
        is_a_refusal = as_object(record["permissionDecision"]).get("decision") == "reject"
    else:  # older versions have no mark
        version = tuple(map(int, re.findall(r"\d{1,9}", as_name(record.get("version")))))
        is_a_refusal = tool in WORDED_BY_THE_CLI or (
            tool == "Bash" and version >= NAMES_THE_EXIT_CODE
        )
    if not is_a_refusal:
        return ""
    quoted = text_of(result.get("content")).removeprefix(REFUSED)
    return as_text(record.get("userFeedback", quoted.partition(ADVICE_AFTER_A_REFUSAL)[0]))


def answers_in(outcome: Json) -> list[ReadRemark]:
    if "afkTimeoutMs" in outcome:  # nobody was there, and the dialog chose
        return []
    answers = as_object(outcome.get("answers"))
    annotations = as_object(outcome.get("annotations"))
    remarks = []
    for question in answers | annotations:
        notes = as_object(annotations.get(question)).get("notes")
        words = filter(None, dict.fromkeys([as_text(answers.get(question)), as_text(notes)]))
        remarks.append(ReadRemark(Occasion.ANSWER, "\n".join(words), as_text(question)))
    asked = " ".join(questions_in(outcome))
    return [*remarks, ReadRemark(Occasion.ANSWER, as_text(outcome.get("response")), asked)]


def answers_so_far(words: str, arguments: Json) -> list[ReadRemark]:
    """The person left the dialog to talk. The CLI says so, and lists what they had answered."""
    remarks = []
    for question in questions_in(arguments):
        answer = words.partition(f'- "{question}"\n  Answer: ')[2].partition('\n- "')[0]
        remarks.append(ReadRemark(Occasion.ANSWER, answer, question))
    return remarks


def questions_in(arguments: Json) -> list[str]:
    return [as_text(each.get("question")) for each in as_objects(arguments.get("questions"))]


def plan_requested_by(record: Json, text: str) -> list[ReadRemark]:
    """With "Yes, clear context", the CLI opens a new file with a prompt that holds the plan."""
    if record.get("isMeta") or not text.startswith(PLAN_REQUEST):
        return []
    plan = as_text(record.get("planContent"))
    if not plan and AFTER_THE_PLAN in text:
        plan = text.removeprefix(PLAN_REQUEST).rpartition(AFTER_THE_PLAN)[0]
    if not plan:
        return []
    feedback = text.partition(plan)[2].partition(FEEDBACK)[2]
    return [ReadRemark(Occasion.PLAN, plan), ReadRemark(Occasion.APPROVAL, feedback, THE_PLAN)]
