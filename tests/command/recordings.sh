#!/bin/bash
# What users have stored still opens whole, and a truncated or foreign file gets a clear error.
# The samples are never changed: a new version of the format gets a new one.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

sample=$SOURCE/tests/command/samples/version-1
barrow why "$sample"
expect_silence "why of the sample"
fits_one_screen
shows 'post_entry' 'grow \(pid [0-9]+\) runs 81 Gs' 'Saved at 2026-12-.* UTC' 'The process had ended'
mv out whole
barrow why --json "$sample"
holds 'j["verdict"]["chain"][0]["threads"] == 59 and j["saved"]["time"] < j["saved"]["ended"]'
chosen=$(python3 -c 'import json; print(json.load(open("out"))["saved"]["file"])')
barrow dump "$sample"/*/
shows '59 Gs "clerk".* post_entry \(grow.c:20\).* created by .*main \(grow.c' '20 Gs "<b>"pool"&\\xff"'
barrow dump --folded "$chosen"
shows 'post_entry;[^ ]* 59 '
barrow dump --pprof stacks.pb.gz "$sample"
gzip -dc stacks.pb.gz | grep -qa post_entry || fail "the profile lacks a function"
barrow why "$sample"/*/look-*-healthy.json
shows 'because the recording began'

# spoil COMMAND...: a copy of the sample, in which the command has changed the chosen look.
spoil() {
    rm -rf copy
    cp -r "$sample" copy
    chmod -R u+w copy
    look=copy${chosen#"$sample"}
    "$@" "$look"
}
spoil truncate -s 1000
refused 1 'look-[0-9]+.json is truncated' "$BARROW" why copy
shows post_entry
refused 1 'is truncated' "$BARROW" dump "$look"
spoil truncate -s 0
refused 1 'is truncated' "$BARROW" why "$look"
spoil sed -i -E 's/"version": ?1/"version":2/'
refused 1 'has version 2, .* use a later release' "$BARROW" why "$look"
spoil cp /bin/sh
refused 1 'not written by barrow watch' "$BARROW" why "$look"
echo '{"name": "left-pad"}' >package.json
refused 1 'not written by barrow watch' "$BARROW" dump package.json
mkdir empty
refused 1 'holds no recording' "$BARROW" why empty

# Neither keys from a later release, nor a transfer that changed line ends, nor strangers matter.
spoil sed -i 's/^{/{"new":[1],/'
sed -i 's/$/\r/' copy/*/*
touch copy/notes.txt
barrow why copy/
expect "a copy with additions" "$(<whole)" "$(<out)"
truncate -s -20 copy/*/history-*
barrow why copy
expect_one_line "a history that was cut short" 'is truncated; its lines before'

# Whatever stands in the place of any value, each reader ends with an answer or an error.
run_natively python3 - "$BARROW" "$sample" <<'END'
import json, pathlib, random, subprocess, sys
random.seed(1)
odd = [None, -1, 2**64 - 1, 1e308, "", "\x1b[2J<i>" * 50, [], {}, [None], [[]], True]

def spoil(value):
    if random.random() < 0.02:
        return random.choice(odd)
    if isinstance(value, dict):
        return {key: spoil(item) for key, item in value.items()}
    return [spoil(item) for item in value] if isinstance(value, list) else value

folder = pathlib.Path("spoilt")
folder.mkdir()
for _ in range(30):
    for file in pathlib.Path(sys.argv[2]).glob("*/*"):
        lines = [json.dumps(spoil(json.loads(line))) for line in file.read_text().splitlines()]
        (folder / file.name).write_text("\n".join(lines) + "\n")
    for command in ["why"], ["dump", "--all"], ["dump", "--folded"], ["report", "-o", "-"]:
        run = subprocess.run([sys.argv[1], *command, folder], capture_output=True, timeout=20)
        assert run.returncode == 0 or (run.returncode == 1 and run.stderr), (command, run)
        assert b"\x1b" not in run.stdout + run.stderr, command
        assert command[0] != "report" or b"<i>" not in run.stdout
END
