#!/bin/bash
# In C++, stacks and creators name the program's code, not the library's templates.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

start_ready "$BARROW" run "$SCENES/shop"
barrow why "$PID"
shows '^Deadlock: ' 'mutex shop::till' 'at shop::sell \(shop.cpp:'
barrow dump --json "$PID"
holds 'j["groups"][0]["count"] == 200'
holds 'j["groups"][0]["created_by"].startswith("shop::hire (shop.cpp:")'
holds '" < main (shop.cpp:" in j["groups"][0]["created_by"]'
barrow dump "$PID"
expect "lines wider than 80" "" "$(awk 'length > 80' out)"
