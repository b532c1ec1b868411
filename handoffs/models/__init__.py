from handoffs.models.archive import (
    Draft,
    Finding,
    Note,
    ProjectAnchor,
    Question,
    SearchEntry,
    Snapshot,
    Spool,
)
from handoffs.models.asks import Ask, Notice
from handoffs.models.autopilot import Autopilot, ContextReading, EarlySnapshot
from handoffs.models.briefings import BriefingReceipt, Rescue, SavedTrail
from handoffs.models.cycle import Handoff, HandoffMove
from handoffs.models.domains import DomainVisit
from handoffs.models.memory import Directive, Gate, GateCopy, Proposal, Receipt, StateValue, Todo
from handoffs.models.prices import ModelListing, ModelPrice
from handoffs.models.reviews import Comment, FileDiff, Stint
from handoffs.models.tasks import Assignment, Task, Word
from handoffs.models.transcripts import (
    Commit,
    Entry,
    EntryWords,
    ImportedSession,
    ModelReply,
    PurgedLines,
    Transcript,
    TranscriptPause,
)
from handoffs.models.transfers import Bundle, Transfer, TransferMove

__all__ = [
    "Ask",
    "Assignment",
    "Autopilot",
    "BriefingReceipt",
    "Bundle",
    "Comment",
    "Commit",
    "ContextReading",
    "Directive",
    "DomainVisit",
    "Draft",
    "EarlySnapshot",
    "Entry",
    "EntryWords",
    "FileDiff",
    "Finding",
    "Gate",
    "GateCopy",
    "Handoff",
    "HandoffMove",
    "ImportedSession",
    "ModelListing",
    "ModelPrice",
    "ModelReply",
    "Note",
    "Notice",
    "ProjectAnchor",
    "Proposal",
    "PurgedLines",
    "Question",
    "Receipt",
    "Rescue",
    "SavedTrail",
    "SearchEntry",
    "Snapshot",
    "Spool",
    "StateValue",
    "Stint",
    "Task",
    "Todo",
    "Transcript",
    "TranscriptPause",
    "Transfer",
    "TransferMove",
    "Word",
]
