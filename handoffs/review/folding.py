"""Making one diff of a task's stints, between which other work may have changed the same files."""

from collections.abc import Iterable
from dataclasses import replace

from fleet.repo import lines
from fleet.repo.changes import Change
from fleet.terminal import secrets
from fleet.terminal.secrets.masker import Masker
from handoffs.models import FileDiff

CHANGED_BETWEEN = "Other work changed it between two parts of this task, and that is not counted."
SECRET_CHANGED = "A masked value was changed, which the lines below cannot show."


def masked(change: Change, masker: Masker) -> Change:
    """The whole file is searched, since a hunk may have only the middle of a key."""
    before, old_secrets = masked_text(change.before, masker)
    after, new_secrets = masked_text(change.after, masker)
    notes = change.notes + [SECRET_CHANGED] * bool(old_secrets - new_secrets and new_secrets)
    name, old_name = masker.words(change.name), masker.words(change.old_name)
    return replace(change, name=name, old_name=old_name, before=before, after=after, notes=notes)


def masked_text(text: str, masker: Masker) -> tuple[str, set[str]]:
    """Every line keeps its number. Also gives what was masked."""
    pieces, found, position = [], set(), 0
    for start, end in sorted(masker.spans(text)):
        if end > position:
            hidden = text[max(start, position) : end]
            found.add(hidden)
            pieces += [text[position:start], "\n".join(secrets.MASK for _ in hidden.split("\n"))]
            position = end
    return "".join([*pieces, text[position:]]), found


def fold(stints: Iterable[list[Change]]) -> list[Change]:
    files: dict[str, Change] = {}
    for changes in stints:
        earlier = [files.pop(change.old_name, None) for change in changes]
        for first, second in zip(earlier, changes, strict=True):
            files[second.name] = joined(first, second) if first else second
    return [change for change in files.values() if not is_undone(change)]


def joined(first: Change, second: Change) -> Change:
    both = replace(second, old_name=first.old_name, old_mode=first.old_mode)
    both.notes = list(dict.fromkeys(first.notes + second.notes))
    if left_out := second.left_out or first.left_out:
        return replace(both, left_out=left_out, before="", after="")
    if has_no_text(second):
        return replace(both, before=first.before, after=first.after)
    if has_no_text(first):
        return both
    # The file as the second found it, without what the first had done.
    both.before = lines.merge(first.after, first.before, second.before)
    if both.before != first.before:
        both.old_mode = first.old_mode or second.old_mode
        both.notes = list(dict.fromkeys([*both.notes, CHANGED_BETWEEN]))
    return both


def has_no_text(change: Change) -> bool:
    """Only its name or its mode has changed."""
    return bool(change.old_mode and change.new_mode) and not change.before and not change.after


def is_undone(change: Change) -> bool:
    is_as_before = change.before == change.after and change.old_name == change.name
    is_unsure = change.new_mode and (change.left_out or SECRET_CHANGED in change.notes)
    return (
        change.old_mode == change.new_mode
        and not is_unsure
        and (is_as_before or not change.new_mode)
    )


def file_diffs(task_id: int, views: dict[str, list[Change]]) -> list[FileDiff]:
    """Not saved yet."""
    listed = [
        (view, change)
        for view, changes in views.items()
        for change in sorted(changes, key=lambda each: each.name)
    ]
    pairs = list(dict.fromkeys((change.before, change.after) for _, change in listed))
    patches = dict(zip(pairs, lines.compare(pairs) if pairs else [], strict=True))
    return [
        FileDiff(
            task_id=task_id,
            view=view,
            name=change.name,
            old_name=change.old_name,
            old_mode=change.old_mode,
            new_mode=change.new_mode,
            patch=(patch := patches[change.before, change.after]),
            added=patch.count("\n+"),
            removed=patch.count("\n-"),
            left_out=change.left_out,
            note=" ".join(change.notes),
        )
        for view, change in listed
    ]
