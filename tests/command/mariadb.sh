#!/bin/bash
# On MariaDB under load, dump and why give whole stacks, and it keeps serving.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"

need_right_to_attach
PATH+=:/usr/sbin
need mariadbd
need mariadb-slap
server=(--no-defaults --datadir="$T/data" --innodb-buffer-pool-size=32M --innodb-log-file-size=16M)
client=(--no-defaults --socket="$T/socket" --user=root)
run_natively mariadb-install-db "${server[@]}" --auth-root-authentication-method=normal
"$BARROW" run mariadbd "${server[@]}" --user="$(id -un)" --skip-networking --socket="$T/socket" \
    --pid-file="$T/pid" 2>server.log &
PID=$!
at_exit end_job KILL "$PID"

sql() { mariadb "${client[@]}" --batch --skip-column-names test -e "$1"; }
answers() { sql 'DO 1' 2>/dev/null; }
has_more_rows_than() { (($(sql 'SELECT COUNT(*) FROM visit') > $1)); }

eventually "a first answer" answers
sql 'CREATE TABLE visit (id SERIAL, note TEXT)'
mariadb-slap "${client[@]}" --create-schema=test --no-drop --concurrency=32 \
    --number-of-queries=100000000 --query='INSERT INTO visit (note) VALUES (UUID())' &
load=$!
at_exit end_job KILL "$load"
eventually "the load" has_more_rows_than 100

for _ in 1 2 3; do
    barrow dump --json "$PID"
    holds 'sum(g["count"] for g in j["groups"] if "do_handle_one_connection" in str(g["stack"])) >= 28'
    barrow why "$PID"
    fits_one_screen
    [[ $(<out) != *Deadlock* && $(<out) != *Abandoned* ]] || fail "a false alarm"
done
eventually "more rows" has_more_rows_than "$(sql 'SELECT COUNT(*) FROM visit')"
kill -0 "$load" || fail "a client failed"
