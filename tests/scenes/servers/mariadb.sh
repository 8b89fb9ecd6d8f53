#!/bin/bash
# MariaDB: 120 connections wait for a row that an idle client has locked. InnoDB's locks are its own,
# and Debian's build has no names for them, so that client can only be called the likeliest cause.
# needs: mariadb-server mariadb-client
# shellcheck source=tests/scenes/servers/lib.sh
. "$(dirname "$0")/lib.sh"
need mariadbd
need mariadb-slap

port=$(free_port)
server=(--no-defaults --datadir="$T/data" --innodb-buffer-pool-size=32M --innodb-log-file-size=16M)
client=(--no-defaults --host=127.0.0.1 --port="$port" --user=root)
run_natively mariadb-install-db "${server[@]}" --auth-root-authentication-method=normal

sql() { mariadb "${client[@]}" --batch --skip-column-names test -e "$1" 2>/dev/null; }
counts() { (($(sql "SELECT COUNT(*) FROM information_schema.$1") == $2)); }

# slap CONNECTIONS QUERIES
slap() {
    in_background mariadb-slap "${client[@]}" --create-schema=test --no-drop --concurrency="$1" \
        --number-of-queries=100000000 --delimiter=';' --query="$2"
}

mkfifo session
for state in native active; do
    start_server $state mariadbd "${server[@]}" --user="$(id -un)" --bind-address=127.0.0.1 \
        --port="$port" --socket="$T/socket" --pid-file="$T/pid" --skip-name-resolve
    eventually "a first answer" sql 'DO 1'
    sql 'CREATE OR REPLACE TABLE account (id SERIAL, balance INT); INSERT INTO account VALUES (1, 0)'

    slap 32 'INSERT INTO account (balance) VALUES (1); SELECT balance FROM account WHERE id = 1'
    sleep 2
    verdict_is $state "$SERVER" healthy
    end_job KILL "$JOB" || true
    eventually "the load to end" counts processlist 1

    exec {session}<>session
    mariadb "${client[@]}" test <session &
    holder=$!
    at_exit end_job KILL "$holder"
    echo 'BEGIN; UPDATE account SET balance = 1 WHERE id = 1;' >&"$session"
    eventually "the transaction" counts innodb_trx 1
    slap 120 'UPDATE account SET balance = balance + 1 WHERE id = 1'
    eventually "the waits" counts "processlist WHERE info LIKE 'UPDATE%'" 120
    sleep 1
    verdict_is $state "$SERVER" unknown '^120 threads .* likeliest.* for (a client|clients) on our port'
    end_job KILL "$JOB" || true
    end_job KILL "$SERVER" || true
    end_job KILL "$holder" || true
done
