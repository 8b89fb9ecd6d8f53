"""gdb commands for a program on barrow, live or in a core file. See barrow(1).

    info gs             list the Gs
    g TID [COMMAND]     run COMMAND, by default backtrace, on that G's stack
    g all [COMMAND]     the same for every G
    gcore [FILE]        as gdb's own, but whole however many Gs there are

The library may be stripped, so the layouts of barrow_layout.h are repeated here.
"""
import os
import struct
from typing import Any, BinaryIO, Iterator, NamedTuple, Optional

import gdb  # type: ignore
import gdb.unwinder  # type: ignore

LAYOUT_VERSION = 3
REGISTERS = "rdi rsi rdx r10 r8 r9 rax rbx rbp r12 r13 r14 r15 rcx r11 rip cs rflags rsp ss".split()
CHUNK = struct.Struct("<QIII")
REGISTER_WORDS = struct.Struct(f"<{len(REGISTERS)}Q")
G_FIELDS = struct.Struct("<16xQiBB2xi108x16s")
ELF_HEADER = struct.Struct("<32xQ16xH")
SEGMENT = struct.Struct("<IIQQ8xQ16x")
PT_LOAD, PF_W, PAGE, COPY_SIZE = 1, 2, 4096, 1 << 20
READ_FAILED = "Memory read failed"
STATES = ["free", "runnable", "running", "in-call", "waiting"]
WAITS = ["futex", "sleep", "read", "write", "poll", "signal", "queue"]


class G(NamedTuple):
    tid: int
    m_tid: int
    state: str
    wait: str
    name: str
    registers: dict[str, int]


def read(address: int, size: int) -> bytes:
    try:
        return bytes(gdb.selected_inferior().read_memory(address, size))
    except (gdb.MemoryError, OverflowError) as error:
        raise gdb.GdbError(f"barrow's list of Gs is damaged: {error}") from error


def exported_number(name: str, size: int) -> int:
    try:
        address = int(gdb.parse_and_eval(f"&{name}"))
    except gdb.error as error:
        raise gdb.GdbError("libbarrow.so is not loaded; start with barrow run") from error
    return int.from_bytes(read(address, size), "little")


def describe_wait(wait: int, wait_on: int) -> str:
    name = WAITS[wait] if wait < len(WAITS) else "unknown"
    if name == "futex":
        return f"futex {wait_on:#x}"
    return f"{name} fd {wait_on}" if name in ("read", "write") else name


def read_g(address: int) -> Optional[G]:
    record = read(address, REGISTER_WORDS.size + G_FIELDS.size)
    wait_on, m_tid, state, wait, tid, name = G_FIELDS.unpack_from(record, REGISTER_WORDS.size)
    if not 0 < state < len(STATES):
        return None
    registers = dict(zip(REGISTERS, REGISTER_WORDS.unpack_from(record)))
    waits = {"waiting": describe_wait(wait, wait_on), "in-call": f"syscall {registers['rax']}"}
    shown_name = repr(name.split(b"\0")[0].decode(errors="replace"))
    return G(tid, m_tid, STATES[state], waits.get(STATES[state], ""), shown_name, registers)


def all_gs() -> Iterator[G]:
    version = exported_number("barrow_layout_version", 4)
    if version != LAYOUT_VERSION:
        raise gdb.GdbError(f"libbarrow.so has layout version {version} and this script reads "
                           f"version {LAYOUT_VERSION}; use the script that came with it")
    chunk = exported_number("barrow_g_chunks", 8)
    seen = set()
    while chunk and chunk not in seen:
        seen.add(chunk)
        following, first, stride, count = CHUNK.unpack(read(chunk, CHUNK.size))
        for index in range(count if stride else 0):
            if g := read_g(chunk + first + index * stride):
                yield g
        chunk = following


class GUnwinder(gdb.unwinder.Unwinder):  # type: ignore[misc]
    """Makes a G's saved registers look like the caller of the selected thread's innermost frame.

    Nothing is written to the program, so this is harmless, and works on a core file.
    """

    def __init__(self) -> None:
        super().__init__("barrow")
        self.registers: dict[str, int] = {}
        self.innermost = (0, 0)

    def __call__(self, frame: Any) -> Any:
        if not self.registers:
            return None
        pc, sp = frame.read_register("rip"), frame.read_register("rsp")
        if (int(pc), int(sp)) != self.innermost:
            return None
        # gdb gives up on a caller whose stack lies below its callee's.
        below = gdb.Value(self.registers["rsp"] - 8).cast(sp.type)
        info = frame.create_unwind_info(FrameId(below, pc))
        for name, number in self.registers.items():
            if name not in ("cs", "rflags", "ss"):
                value = gdb.Value(struct.pack("<Q", number), frame.read_register(name).type)
                info.add_saved_register(name, value)
        return info

    def enter(self, g: G) -> Any:
        """Returns the G's innermost frame."""
        frame = gdb.newest_frame()
        self.innermost = (int(frame.read_register("rip")), int(frame.read_register("rsp")))
        self.registers = dict(g.registers)
        if g.state == "runnable":  # gdb looks just before a caller's pc, but this one is exact
            self.registers["rip"] += 1
        gdb.invalidate_cached_frames()
        frame = gdb.newest_frame()
        while frame.type() == gdb.INLINE_FRAME:
            frame = frame.older()
        return frame.older()

    def leave(self) -> None:
        self.registers = {}
        gdb.invalidate_cached_frames()


class FrameId(NamedTuple):
    sp: Any
    pc: Any


def location_of(pc: int) -> str:
    symbol = str(gdb.execute(f"info symbol {pc:#x}", to_string=True))
    return f"{pc:#x}" if symbol.startswith("No symbol") else symbol.split(" in section ")[0]


class InfoGs(gdb.Command):  # type: ignore[misc]
    """List the Gs: the program's threads, as barrow runs them.
Usage: info gs"""

    def __init__(self) -> None:
        super().__init__("info gs", gdb.COMMAND_STATUS, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        locations: dict[int, str] = {}
        gdb.write(f"{'TID':>9} {'STATE':8} {'WAIT':20} {'NAME':17} WHERE\n")
        for g in all_gs():
            pc = g.registers["rip"]
            if pc not in locations:
                locations[pc] = location_of(pc)
            where = f"LWP {g.m_tid}" if g.state == "running" else locations[pc]
            gdb.write(f"{g.tid:9} {g.state:8} {g.wait:20} {g.name:17} {where}\n")


class OnG(gdb.Command):  # type: ignore[misc]
    """Run a command with a G's innermost frame selected.
Usage: g TID|all [COMMAND]
COMMAND is backtrace unless given; try "backtrace full" or "frame apply level 3 info locals"."""

    def __init__(self, unwinder: GUnwinder) -> None:
        super().__init__("g", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)
        self.unwinder = unwinder

    def invoke(self, argument: str, from_tty: bool) -> None:
        tid, _, command = argument.strip().partition(" ")
        command = command.strip() or "backtrace"
        if tid.lower() == "all":
            self.apply_to_all(command)
            return
        if not tid.isdecimal():
            raise gdb.GdbError("usage: g TID|all [COMMAND]; info gs lists the tids")
        g = next((g for g in all_gs() if g.tid == int(tid)), None)
        if not g:
            raise gdb.GdbError(f"no G has tid {tid}; see info gs")
        self.apply(g, command)

    def apply_to_all(self, command: str) -> None:
        for g in all_gs():
            gdb.write(f"\nG {g.tid} {g.name} ({f'{g.state} {g.wait}'.strip()}):\n")
            try:
                self.apply(g, command)
            except gdb.GdbError as error:
                gdb.write(f"{error}\n")

    def apply(self, g: G, command: str) -> None:
        thread, level = gdb.selected_thread(), gdb.selected_frame().level()
        try:
            self.run_on(g, command)
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from error
        finally:
            self.unwinder.leave()
            thread.switch()
            gdb.execute(f"select-frame level {level}")

    def run_on(self, g: G, command: str) -> None:
        if g.state == "running":
            threads = [t for t in gdb.selected_inferior().threads() if t.ptid[1] == g.m_tid]
            if not threads:
                raise gdb.GdbError(f"G {g.tid} runs on LWP {g.m_tid}, which gdb does not know")
            threads[0].switch()
            # Inside barrow, the gate has saved the program's registers.
            if "libbarrow.so" not in (gdb.solib_name(gdb.newest_frame().pc()) or ""):
                gdb.execute(command)
                return
        frame = self.unwinder.enter(g)
        frame.select()
        if command in ("bt", "backtrace", "where", "bt full", "backtrace full"):
            depth = 0
            while frame:
                depth, frame = depth + 1, frame.older()
            command += f" -{depth}"  # leaves out the kernel thread's own frame
        gdb.execute(command)


def copy_readable(core: BinaryIO, offset: int, address: int, size: int) -> None:
    try:
        data = bytes(gdb.selected_inferior().read_memory(address, size))
    except gdb.MemoryError:
        if half := size // PAGE // 2 * PAGE:
            copy_readable(core, offset, address, half)
            copy_readable(core, offset + half, address + half, size - half)
        return
    if data != bytes(size):
        core.seek(offset)
        core.write(data)


class GCore(gdb.Command):  # type: ignore[misc]
    """Save a core file that has every G's stack.
Usage: gcore [FILE]
In a large crowd, stacks share mappings, with guard pages inside them. generate-core-file
leaves out the rest of a mapping from its first such page, so this fills that in."""

    def __init__(self) -> None:
        super().__init__("gcore", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)

    def invoke(self, argument: str, from_tty: bool) -> None:
        path = os.path.expanduser(argument.strip()) or f"core.{gdb.selected_inferior().pid}"
        try:
            said = gdb.execute(f"generate-core-file {path}", to_string=True)
            if READ_FAILED in said:
                with open(path, "r+b") as core:
                    self.fill_in(core)
        except (gdb.error, OSError) as error:
            raise gdb.GdbError(str(error)) from error
        for line in said.splitlines(keepends=True):
            if READ_FAILED not in line:
                gdb.write(line)

    def fill_in(self, core: BinaryIO) -> None:
        table, count = ELF_HEADER.unpack(core.read(ELF_HEADER.size))
        core.seek(table)
        for kind, flags, offset, address, size in SEGMENT.iter_unpack(
                core.read(count * SEGMENT.size)):
            if kind == PT_LOAD and flags & PF_W:
                for done in range(0, size, COPY_SIZE):
                    copy_readable(core, offset + done, address + done, min(COPY_SIZE, size - done))


def install() -> None:
    unwinder = GUnwinder()
    gdb.unwinder.register_unwinder(None, unwinder, replace=True)
    InfoGs()
    OnG(unwinder)
    GCore()
    gdb.execute("handle SIGSYS SIGURG nostop noprint pass", to_string=True)


install()
