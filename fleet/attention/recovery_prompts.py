"""What recovery types. Each says only what is known."""

from fleet.terminal.pasting import SIGNATURE

AUTHOR = "fleet"
GO_ON = "Check what was already done, then carry on with any work that is left."

AFTER_A_LIMIT = f"{SIGNATURE} A usage limit cut your last turn short. {GO_ON}"
AFTER_AN_ERROR = f"{SIGNATURE} An API error cut your last turn short. {GO_ON}"
RESUMED = (
    f"{SIGNATURE} Your process ended while you worked, and was started again in this "
    f"conversation. Commands that it was running have ended too. {GO_ON}"
)
STARTED_AFRESH = (
    f"{SIGNATURE} Your process ended while you worked, and its conversation could not be resumed, "
    "so this is a fresh start. Your briefing has your snapshot and what you were asked; if you "
    f"cannot see it, run `fleet brief`. {GO_ON}"
)
IN_THE_SAME_CONVERSATION = (AFTER_A_LIMIT, AFTER_AN_ERROR, RESUMED)
ALL = (*IN_THE_SAME_CONVERSATION, STARTED_AFRESH)
