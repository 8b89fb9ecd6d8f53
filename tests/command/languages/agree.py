"""usage: agree.py TRUTH DUMP

Checks `barrow dump --all --json` against what a program has said of its own threads. Each line of
TRUTH has, between tabs: a thread's name, the kind of its wait, what it waits for, the name of that
thing's owner, and its frames.
"""
import json
import re
import sys

# Java shows or hides its generated glue according to its version.
GLUE = re.compile(r"\$\$Lambda|LambdaForm\$|Handle\$Holder|Thread\.runWith|Accessor\.invokeImpl")
OF_THE_LANGUAGE = re.compile(r"\((native method|.*\.(py|java):\d+)\)$")


def comparable(stack):
    return [frame for frame in stack if OF_THE_LANGUAGE.search(frame) and not GLUE.search(frame)]


def main():
    with open(sys.argv[2], encoding="utf-8") as dump:
        groups = json.load(dump)["groups"]
    by_name = {group["name"]: group for group in groups}
    names = {group["tids"][0]: group["name"] for group in groups}
    with open(sys.argv[1], encoding="utf-8") as truth:
        rows = [line.rstrip("\n").split("\t") for line in truth]
    problems = [] if rows else ["the program listed no threads"]
    for name, kind, what, owner, *stack in rows:
        group = by_name.get(name)
        if not group:
            problems.append(f"no thread is named {name}")
            continue
        wait = group.get("waits_for", {})
        found = (wait.get("kind", ""), wait.get("what", ""), names.get(wait.get("owner"), ""))
        if found != (kind, what, owner):
            problems.append(f"{name}: wanted {(kind, what, owner)}, got {found}")
        if not comparable(stack) or comparable(stack) != comparable(group["stack"]):
            problems.append(f"{name}: wanted {stack}, got {group['stack']}")
    sys.exit("\n".join(problems) or None)


main()
