#!/usr/bin/env python3
"""usage: against_objdump.py SURVEY [FILE...]

Plans a patch at every pair of bytes that looks like `syscall`, and checks each plan and each stub
against objdump's reading of the same code. With no FILE, takes those of USUAL that are installed.
"""
import glob
import re
import shutil
import subprocess
import sys
import tempfile
from collections import namedtuple

USUAL = ["libc.so.6", "ld-linux-x86-64.so.2", "libgomp.so.1", "libjemalloc.so.2", "liburing.so.2",
         "libtcmalloc_minimal.so.4", "libtsan.so.2", "libcrypto.so.3"]
FOLDERS = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"]
LEAST_PATCHED_IN_LIBC = 0.95
JUMP_SIZE, STUB_SIZE = 5, 128

Plan = namedtuple("Plan", "syscall kind start end stub_address stub")
LINE = re.compile(r"^ *([0-9a-f]+):\t(.*)$", re.M)
BRANCH = re.compile(r"^(?:bnd )?(?:j\w+|call|loop\w*) +(?:0x)?([0-9a-f]+)\b")


def output(*command, text=None):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def disassemble(*arguments):
    listing = output("objdump", "--no-show-raw-insn", "-w", *arguments)
    return {int(address, 16): text for address, text in LINE.findall(listing)}


def meaning(text):
    """The same for an instruction wherever it lies: distances give way to their targets."""
    text = re.sub(r" <.*>", "", text)
    text = re.sub(r"-?0x[0-9a-f]+\(%rip\)", "(%rip)", text)
    return " ".join(text.replace("0x", "").split())


def candidates(path):
    with open(path, "rb") as file:
        image = file.read()
    segments = re.findall(r"LOAD off +(\w+) vaddr (\w+).*\n +filesz (\w+).*flags r-x",
                          output("objdump", "-p", path))
    for offset, address, size in ([int(word, 16) for word in words] for words in segments):
        for found in re.finditer(b"\x0f\x05", image[offset:offset + size]):
            yield address + found.start()


def make_plans(survey, path):
    addresses = "".join(f"{address:x}\n" for address in candidates(path))
    for line in output(survey, path, text=addresses).splitlines():
        syscall, kind, *rest = line.split()
        if kind != "none":
            start, size, stub_address = (int(word, 16) for word in rest[:3])
            yield Plan(int(syscall, 16), kind, start, start + size, stub_address,
                       bytes.fromhex(rest[3]))


def disassemble_stubs(plans):
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"".join(plan.stub for plan in plans))
        file.flush()
        return disassemble("-D", "-b", "binary", "-m", "i386:x86-64",
                           f"--adjust-vma={plans[0].stub_address}", file.name)


def between(code, start, end):
    return [(address, meaning(code[address])) for address in range(start, end) if address in code]


def window_faults(plan, code, landings):
    if meaning(code.get(plan.syscall, "")) != "syscall":
        yield "it is not a syscall"
    if plan.start not in code or plan.end not in code:
        yield "the window cuts an instruction"
    if plan.kind == "before" and between(code, plan.start + 1, plan.start + JUMP_SIZE):
        yield "the jump covers two instructions"
    if landings.intersection(range(plan.start + 1, plan.start + JUMP_SIZE)):
        yield "a branch lands in the jump"


def stub_faults(plan, code, stubs):
    stub = between(stubs, plan.stub_address, plan.stub_address + STUB_SIZE)
    stub = [(address, text) for address, text in stub if text != "int3"]
    got = [text for _, text in stub]
    before = [text for _, text in between(code, plan.start, plan.syscall)]
    after = [text for _, text in between(code, plan.syscall + 2, plan.end)]
    resume = next(address for address, text in stub if text == "syscall") + 2
    gate = [f"movabs ${plan.syscall + 2:x},%rcx", f"lea (%rip),%r11 # {resume:x}", "jmp *%gs:0",
            "syscall"]
    wanted = before + gate + after + [f"jmp {plan.end:x}"]
    if len(got) == len(wanted) + 1 and BRANCH.match(wanted[-2]):  # a short branch goes by a jump
        name, target = wanted[-2].rsplit(" ", 1)
        wanted[-2:] = [f"{name} {stub[-1][0]:x}", wanted[-1], f"jmp {target}"]
    if got != wanted:
        yield f"wanted the stub {wanted}, got {got}"


def check(survey, path):
    plans = list(make_plans(survey, path))
    if not plans and not path.endswith("/libc.so.6"):
        print(f"{path}: nothing to patch")
        return True
    code = disassemble("-d", path)
    landings = {int(found[1], 16) for found in map(BRANCH.match, code.values()) if found}
    stubs = disassemble_stubs(plans)
    faults = [f"{plan.syscall:x}: {fault}" for plan in plans
              for fault in [*window_faults(plan, code, landings), *stub_faults(plan, code, stubs)]]
    faults += [f"{second.syscall:x}: two windows overlap"
               for first, second in zip(plans, plans[1:]) if first.end > second.start]

    sites = sum(text.strip() == "syscall" for text in code.values())
    if path.endswith("/libc.so.6") and len(plans) < LEAST_PATCHED_IN_LIBC * sites:
        faults.append("too few sites can be patched")
    after = sum(plan.kind == "after" for plan in plans)
    print(f"{path}: {len(plans)} of {sites} sites can be patched, {after} behind the syscall")
    for fault in faults:
        print(f"{path}: {fault}")
    return not faults


def installed():
    for name in USUAL:
        yield from [path for folder in FOLDERS for path in glob.glob(f"{folder}/{name}")][:1]


def main():
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    survey, *paths = sys.argv[1:]
    if not shutil.which("objdump"):
        print("skipped: objdump is missing")
        return 77
    try:
        return 0 if all([check(survey, path) for path in paths or installed()]) else 1
    except subprocess.CalledProcessError as error:
        print(error)
        return 77 if error.returncode == 77 else 1


if __name__ == "__main__":
    sys.exit(main())
