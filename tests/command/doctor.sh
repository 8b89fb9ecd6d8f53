#!/bin/bash
# doctor passes where barrow runs, and names the cause where it cannot.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

barrow doctor --json
holds 'j["ok"] and {"kernel", "cpu", "libc", "dispatch", "trial"} <= {c["name"] for c in j["checks"]}'
holds '[c["outcome"] for c in j["checks"] if c["name"] == "parking"] == ["ok"]'
refused 1 'did not run on barrow' "$BARROW" doctor --trial

status=0
"$PROGRAMS/refuse_dispatch" "$BARROW" doctor >out 2>err || status=$?
expect "status under a seccomp filter" 1 "$status"
shows 'failed dispatch .* seccomp' 'failed trial' 'cannot run here'

run_natively BARROW_MAXTHREDS=9 BARROW_ONLY=no-such-program "$BARROW" doctor
shows 'limited settings BARROW_MAXTHREDS is no setting \(BARROW_MAXTHREADS is\); .* names no program'
run_natively BARROW_ONLY=no-such-program,sort "$BARROW" doctor
shows 'ok settings'
