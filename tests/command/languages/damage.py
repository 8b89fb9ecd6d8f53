"""usage: damage.py BARROW CORE ROUNDS [FIRST-SEED]

Overwrites words in the parts of a core file that the command reads, and checks that the command
neither crashes nor hangs. A core stands in for a process whose memory is corrupt or changing.
"""
import os
import random
import re
import subprocess
import sys

barrow, core, rounds = sys.argv[1], sys.argv[2], int(sys.argv[3])
first_seed = int(sys.argv[4]) if len(sys.argv) > 4 else 0


def parts_read():
    subprocess.run(["strace", "-qq", "-s0", "-P", core, "-e", "trace=pread64", "-o", "reads",
                    barrow, "dump", core], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with open("reads") as reads:
        found = re.findall(r", (\d+)\) += (\d+)$", reads.read(), re.MULTILINE)
    return sorted({(int(offset), int(size)) for offset, size in found if int(size) >= 8})


def wrong_word(chance, part):
    """A neighbour's value makes loops, and pointers to the wrong kind of thing."""
    neighbour = chance.randrange(len(part) // 8) * 8
    return chance.choice([bytes(8), b"\xff" * 8, chance.randbytes(8), b"\xff\xff\xff\x7f" * 2,
                          chance.randrange(300).to_bytes(8, "little")]
                         + [part[neighbour:neighbour + 8]] * 5)


def try_seed(seed, file, parts):
    chance = random.Random(seed)
    share, density = chance.choice([(0.02, 0.5), (0.1, 0.1), (0.5, 0.02), (1, 0.004)])
    chosen = [(offset, os.pread(file, size, offset)) for offset, size in parts
              if chance.random() < share and (offset > 1 << 16 or seed % 8 == 7)]
    for offset, part in chosen:
        for _ in range(round(len(part) // 8 * density + chance.random() - 0.5)):
            os.pwrite(file, wrong_word(chance, part), offset + chance.randrange(len(part) // 8) * 8)
    run = subprocess.run([barrow, "why" if seed % 2 else "dump", core], timeout=60,
                         stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    said = run.stderr.decode().splitlines()
    if run.returncode not in (0, 1) or any(not line.startswith("barrow: ") for line in said):
        sys.exit("\n".join([f"seed {seed}: status {run.returncode}", *said]))
    for offset, part in chosen:
        os.pwrite(file, part, offset)


def main():
    parts = parts_read()
    if not parts:
        sys.exit("strace saw no reads of the core")
    file = os.open(core, os.O_RDWR)
    for seed in range(first_seed, first_seed + rounds):
        try_seed(seed, file, parts)


main()
