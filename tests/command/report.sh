#!/bin/bash
# report writes one page that stands alone, and in which the program's names are only text.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

sample=$SOURCE/tests/command/samples/version-1
barrow report "$sample" -o page.html
run_natively python3 - <<'END'
import html.parser, json

class Page(html.parser.HTMLParser):
    tags, text = [], []
    def handle_starttag(self, tag, attributes): self.tags.append({"tag": tag, **dict(attributes)})
    def handle_data(self, data): self.text.append(data)

page = Page()
page.feed(open("page.html", encoding="utf-8").read())
print(json.dumps({"tags": page.tags, "text": page.text}))
END
holds 'not [t for t in j["tags"] if t["tag"] in ("script", "link", "img") or t.get("href", "#")[0] != "#"]'
holds 'any(t.startswith("<b>\"pool\"&\\xff, futex (up to 20)") for t in j["text"])'
holds 'any(t.startswith("clerk, lock (up to 59)") for t in j["text"])'
holds 'any(t.get("title") == "post_entry: 60 of 81" and "width:74.07" in t["style"] for t in j["tags"])'
holds "sum(t['tag'] == 'details' for t in j['tags']) == $(find "$sample" -name 'look-*' | wc -l)"

# Counters alone make a page too.
mkdir counters
cp "$sample"/*/history-* counters
barrow report counters -o -
shows 'Threads over time' 'No look was taken'
refused 1 'has counters but no stacks' "$BARROW" why counters
refused 1 'cannot write' "$BARROW" report "$sample" -o no/such/folder
refused 1 'cannot write' "$BARROW" report "$sample" -o /dev/full
refused 1 'cannot read missing' "$BARROW" report missing -o page.html
[[ -s page.html ]] || fail "a failed report destroyed the last one"
