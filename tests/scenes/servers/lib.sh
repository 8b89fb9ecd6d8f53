# shellcheck shell=bash
# Real servers, each healthy under load and then in an incident, off barrow and on it:
#
#   BUILD=build tests/scenes/servers/mariadb.sh
# shellcheck source=tests/command/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../command/lib.sh"
need_right_to_attach
PATH+=:/usr/sbin
PATIENCE=90

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

# in_background COMMAND...: as $JOB.
in_background() {
    "$@" >>jobs.log 2>&1 &
    JOB=$!
    at_exit end_job KILL "$JOB"
}

# start_server native|active COMMAND...: as $SERVER.
start_server() {
    if [[ $1 == native ]]; then in_background "${@:2}"; else in_background "$BARROW" run -- "${@:2}"; fi
    SERVER=$JOB
}

# verdict_is STATE PID KIND [REGEX]
verdict_is() {
    barrow why --json "$2"
    python3 -c 'import json; j = json.load(open("out")); print(j["state"], j["verdict"]["text"])'
    holds "j['state'] == '$1' and j['verdict']['kind'] == '$3'"
    holds "__import__('re').search(r'''${4:-}''', j['verdict']['text'])"
}

answers() { python3 -c 'import sys, urllib.request as web; web.urlopen(sys.argv[1], timeout=5)' "$1" 2>/dev/null; }

# healthy_under_load STATE PID URL CONNECTIONS
healthy_under_load() {
    in_background wrk -t1 -c"$4" -d60 "$3"
    sleep 2
    verdict_is "$1" "$2" healthy
    kill -0 "$JOB" || fail "the load ended"
    end_job KILL "$JOB" || true
}
