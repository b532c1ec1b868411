"""The hook script, the mailbox that it writes, and the files that it falls back on."""
