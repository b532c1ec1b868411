import subprocess

from handoffs.formats import structures
from handoffs.formats.compose import compose


def snapshot(nonce="", form="standard", big_picture="The cart now rounds to whole cents.", **more):
    """A valid snapshot. Override a section with `s5="..."`."""
    structure = structures.form(form)
    fields = {section.number: "N/A: nothing to say." for section in structure.sections}
    fields |= {structure.big_picture: big_picture, structure.resume_plan: "1. Run the tests."}
    fields |= {int(key[1:]): text for key, text in more.items()}
    return compose(structure, fields, nonce=nonce)


def long_snapshot(nonce, kilobytes, last_line):
    """An extended snapshot whose every line is distinct, and whose last one is `last_line`."""
    lines = (
        f"- Fact {n:04}: the ledger keeps whole cents, 台帳も同じ." for n in range(kilobytes * 17)
    )
    return snapshot(nonce, "extended", s7="\n".join(lines)) + f"{last_line}\n"


def git(folder, *words):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *who, "-C", str(folder), *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, name, text="", message=""):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text or f"{name}\n")
    git(folder, "add", name)
    git(folder, "commit", "-m", message or f"Add {name}")
    return git(folder, "rev-parse", "--short", "HEAD")


def repository(folder):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--initial-branch=main")
    commit(folder, "cart.py")
    return folder
