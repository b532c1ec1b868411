"""Lines as Gemini CLI writes them."""

import uuid

from fleet import clock
from tests.support.transcripts import append


class GeminiFile:
    """Each method appends what Gemini CLI would, dated now unless `at` says otherwise."""

    def __init__(self, path):
        self.path = path
        self.id = str(uuid.uuid4())
        append(path, {"sessionId": self.id, "projectHash": "shop"})

    def message(self, type, text, at=None, **fields):
        timestamp = (at or clock.now()).isoformat()
        line = {"id": str(uuid.uuid4()), "timestamp": timestamp, "type": type, "content": text}
        append(self.path, line | fields, {"$set": {"lastUpdated": timestamp}})

    def turn(self, prompt="Go on.", tokens=1000, model="gemini-2.5-pro", at=None):
        self.message("user", prompt, at)
        usage = {"input": tokens, "output": 0, "total": tokens}
        self.message("gemini", "Done.", at, tokens=usage, model=model)

    def compaction(self, at=None):
        timestamp = (at or clock.now()).isoformat()
        summary = {"type": "user", "content": "The work so far."}
        thanks = {"type": "gemini", "content": "Got it. Thanks for the additional context!"}
        lines = [
            {"id": str(uuid.uuid4()), "timestamp": timestamp, **each} for each in (summary, thanks)
        ]
        append(self.path, {"$set": {"sessionId": self.id}}, *lines, {"$patch": {"removeIds": []}})
