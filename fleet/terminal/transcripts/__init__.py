"""Reading a runtime's own record of a conversation, into words that all runtimes share.

`entries` has those words, `reader` is what each runtime's `transcript.py` builds on, and `files`
feeds a reader from a file, a batch at a time.
"""
