"""Real machine code before and after a small change."""

import random
import subprocess
from collections.abc import Iterator
from pathlib import Path

from figures import MB

# These libraries are linked whole after `main`, so one more line there moves all of their code.
ARCHIVES = ["grpc", "protobuf", "crypto"]
EDIT_BYTES = 2000


def link_program(path: Path, lines: int) -> None:
    """Compiles and links a program of about 15 MB, whose `main` has that many more lines."""
    body = "".join(f'if (count > {n}) printf("argument {n} is %s, %s\\n", words[{n}], *words);\n'
                   for n in range(1, lines + 1))
    libraries = subprocess.check_output(["pkg-config", "--libs", "--static", "grpc"], text=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["g++", "-O2", "-xc++", "-", "-xnone", "-o", str(path), "-Wl,--whole-archive",
         *(f"-l:lib{name}.a" for name in ARCHIVES), "-Wl,--no-whole-archive", "-Wl,--as-needed",
         *libraries.split(), "-lz", "-lre2", "-lcares"],
        input=f"#include <stdio.h>\nint main(int count, char** words) {{\n{body}}}\n",
        text=True, check=True, capture_output=True)


def _machine_code() -> Iterator[bytes]:
    """This machine's libraries and programs, a megabyte at a time."""
    for path in sorted(Path("/usr").rglob("*")):
        if path.is_symlink() or not path.is_file() or path.stat().st_size < MB // 4:
            continue
        with path.open("rb") as file:
            if file.read(4) in (b"\x7fELF", b"!<ar"):
                yield from iter(lambda: file.read(MB), b"")


def write_libraries(folder: Path, size: int) -> None:
    """Writes old/lib, and two in which each megabyte has a hundredth of other code, at five
    places: overwritten/lib, and inserted/lib, where it shifts the rest."""
    code, draw = _machine_code(), random.Random(size)
    spare = b"".join(next(code) for _ in range(size // MB // 50 + 5))
    for name in ("old", "overwritten", "inserted"):
        (folder / name).mkdir()
    with (open(folder / "old/lib", "wb") as old, open(folder / "inserted/lib", "wb") as inserted,
          open(folder / "overwritten/lib", "wb") as overwritten):
        used = 0
        while old.tell() < size:
            part = next(code, b"")
            assert part, f"/usr holds only {old.tell() // MB} MB of machine code"
            replaced, grown = bytearray(part), bytearray(part)
            while used < (old.tell() + len(part)) // 100:
                edit, at = spare[used:used + EDIT_BYTES], draw.randrange(len(part))
                replaced[at:at + EDIT_BYTES] = grown[at:at] = edit
                used += EDIT_BYTES
            old.write(part)
            overwritten.write(replaced)
            inserted.write(grown)
