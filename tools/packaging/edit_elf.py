#!/usr/bin/env python3
"""Changes to ELF files that patchelf does not make. None moves anything in the file.

usage: edit_elf.py load-anywhere FILE OLDEST-GLIBC
       edit_elf.py bind-symbolic FILE
       edit_elf.py replace-string FILE OLD NEW
"""
import os
import struct
import sys
from pathlib import Path

SHT_DYNAMIC = 6
SHT_DYNSYM = 11
SHT_GNU_VERNEED = 0x6FFFFFFE
SHT_GNU_VERSYM = 0x6FFFFFFF
DT_SYMBOLIC = 16
STB_WEAK = 2
UNVERSIONED = 1


class Section:
    """The first of a type, with the strings that it refers to."""

    def __init__(self, image: bytearray, wanted: int) -> None:
        table, = struct.unpack_from("<Q", image, 0x28)
        size, count = struct.unpack_from("<HH", image, 0x3A)
        headers = [struct.unpack_from("<IIQQQQIIQQ", image, table + i * size) for i in range(count)]
        _, _, _, _, start, length, link, _, _, step = next(h for h in headers if h[1] == wanted)
        self.start: int = start
        self.entries = range(start, start + length, step or length)
        self.strings: int = headers[link][4]


def chain(image: bytearray, at: int) -> list[int]:
    """Records of needed versions, each of which ends with the distance to the next."""
    distance, = struct.unpack_from("<I", image, at + 12)
    return [at, *(chain(image, at + distance) if distance else [])]


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.removeprefix("GLIBC_").split(".")]


def forget_versions_after(image: bytearray, oldest: str) -> None:
    """Each later version becomes a copy of the library's earliest, and its symbols take any."""
    needs = Section(image, SHT_GNU_VERNEED)
    forgotten = set()

    def version_at(record: int) -> list[int]:
        name = needs.strings + struct.unpack_from("<I", image, record + 8)[0]
        return numbers(image[name:image.index(0, name)].decode())

    for library in chain(image, needs.start):
        records = chain(image, library + struct.unpack_from("<I", image, library + 8)[0])
        checksum, _, _, name = struct.unpack_from("<IHHI", image, min(records, key=version_at))
        for record in records:
            if version_at(record) > numbers(oldest):
                _, flags, index, _ = struct.unpack_from("<IHHI", image, record)
                struct.pack_into("<IHHI", image, record, checksum, flags, index, name)
                forgotten.add(index)
    for entry in Section(image, SHT_GNU_VERSYM).entries:
        if struct.unpack_from("<H", image, entry)[0] in forgotten:
            struct.pack_into("<H", image, entry, UNVERSIONED)


def load_anywhere(image: bytearray, oldest: str) -> None:
    """Lets a loader go on if the C library lacks a symbol, which then has the address zero."""
    forget_versions_after(image, oldest)
    for symbol in Section(image, SHT_DYNSYM).entries:
        name, info, _, section = struct.unpack_from("<IBBH", image, symbol)
        if name and section == 0:
            image[symbol + 4] = STB_WEAK << 4 | info & 0xF


def bind_symbolic(image: bytearray) -> None:
    """Has a library use its own symbols, even if the program has loaded others of those names."""
    spare = [at for at in Section(image, SHT_DYNAMIC).entries if not any(image[at:at + 8])]
    if len(spare) < 2:
        sys.exit("edit_elf: the dynamic section has no spare entry")
    struct.pack_into("<q", image, spare[0], DT_SYMBOLIC)


def replace_string(image: bytearray, old: bytes, new: bytes) -> None:
    """NEW may be the longer one, since conda leaves zeros after each path that it has shortened."""
    room = max(len(old), len(new)) + 1
    wanted = old.ljust(room, b"\0")
    if wanted not in image:
        sys.exit(f"edit_elf: found no {old!r} with room for {new!r}")
    image[:] = image.replace(wanted, new.ljust(room, b"\0"))


def main(action: str = "", file: str = "", *words: str) -> None:
    if len(words) != {"load-anywhere": 1, "bind-symbolic": 0, "replace-string": 2}.get(action):
        sys.exit(__doc__)
    image = bytearray(Path(file).read_bytes())
    if action == "load-anywhere":
        load_anywhere(image, words[0])
    elif action == "bind-symbolic":
        bind_symbolic(image)
    else:
        replace_string(image, os.fsencode(words[0]), os.fsencode(words[1]))
    Path(file).write_bytes(image)


if __name__ == "__main__":
    main(*sys.argv[1:])
