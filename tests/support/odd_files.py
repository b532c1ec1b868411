import os

LATIN_1_NAME = os.fsdecode(b"caf\xe9")


def write(folder, name, content=b"x"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def litter(folder, count):
    """Uncommitted files, each with its own content, in the order in which git lists them."""
    (folder / "generated").mkdir()
    paths = [folder / f"generated/module_{number:06}.py" for number in range(count)]
    for path in paths:
        path.write_text(path.name)
    return paths
