from handoffs.models.archive import Draft, Finding, Note, Question, SearchEntry, Snapshot, Spool
from handoffs.models.cycle import Autopilot, ContextReading, Handoff, ProjectAnchor
from handoffs.models.memory import Directive, Gate, Proposal, StateValue, Todo

__all__ = [
    "Autopilot",
    "ContextReading",
    "Directive",
    "Draft",
    "Finding",
    "Gate",
    "Handoff",
    "Note",
    "ProjectAnchor",
    "Proposal",
    "Question",
    "SearchEntry",
    "Snapshot",
    "Spool",
    "StateValue",
    "Todo",
]
