"""What was said and done in agents' sessions, read from the runtimes' own files.

A hook names a file (`naming`). The host's worker reads it from a bookmark (`following`) with the
runtime's reader, and `storing` masks it and keeps it. `log` finds entries, `pauses` turns
transcripts off, `erasing` purges and expires them, and `importing` takes in past sessions.

Entries are `agent.entries` and `session.entries`, oldest first. For a caller, start from
`log.visible_to(caller)`, and search with `log.matching(entries, words)`.

- `kind` is a `fleet.terminal.transcripts.entries.Kind`. Text may hold HTML and escape sequences.
- What people said is `filter(by_person=True, rewound=False)`: prompts, and remarks, which have no
  hook and begin no turn. That leaves out our own prompts, a parent's prompts to its subagents, and
  all that a hook or the CLI added, which is a `notice`.
- A `tool` entry has `tool`, `command` and `file_edits`, each a path with `old` and `new`. Its
  `result` has the same `call_id`, and says whether it `failed`.
- `subagent` is empty for the agent itself. Otherwise it is an id, which the result of the call that
  began that subagent has as `started`.
- `Trail.note_plan` makes the runtime's plan or to-do list from entries' `plan_items`.
- A `compaction` has the runtime's summary as its text. A `notice` with `trouble` is an API error or
  a usage limit.
- An entry that is `erased` was purged or has expired. Its row stays, with no words. A purge sweeps
  every table for copies.

Tokens are in `agent.replies` and `session.replies`: one `ModelReply` for each call of a model. The
newest with no `subagent` has the context's use as `context_tokens`, and its `window` if the file
says. Where the runtime worked is `reply.transcript.folder`.

An entry belongs to the agent's present session, unless its own time shows that it was read late.
A clock can step back, so the order of a conversation is by session and id, and not by `at`.
Imported sessions have the cause `ImportedSession.CAUSE`.

In the host's worker, outside a transaction, `following.catch_up(agent)` reads to the end at once.

In tests, `tests.support.transcripts` writes files, and has an agent follow them with no worker.
"""
