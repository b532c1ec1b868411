from handoffs.models.anchors import ProjectAnchor
from handoffs.models.archive import Draft, Finding, Note, Question, SearchEntry, Snapshot, Spool
from handoffs.models.autopilot import Autopilot, ContextReading
from handoffs.models.cycle import Handoff, HandoffMove
from handoffs.models.memory import Directive, Gate, Proposal, Receipt, StateValue, Todo

__all__ = [
    "Autopilot",
    "ContextReading",
    "Directive",
    "Draft",
    "Finding",
    "Gate",
    "Handoff",
    "HandoffMove",
    "Note",
    "ProjectAnchor",
    "Proposal",
    "Question",
    "Receipt",
    "SearchEntry",
    "Snapshot",
    "Spool",
    "StateValue",
    "Todo",
]
