#!/bin/bash
# docs/deploying.md from end to end, on stunnel, which has a thread for each connection.
# shellcheck source=tests/command/lib.sh
. "$(dirname "$0")/lib.sh"
for tool in stunnel4 openssl promtool; do need $tool; done
need_right_to_attach

# port_of PID: sets $port once it listens. Each server lets the kernel choose, on loopback.
port_of() {
    local sockets
    sockets=$(find "/proc/$1/fd" -lname 'socket:*' -printf '%l ' 2>/dev/null) || true
    port=$(awk -v own="$sockets" '$4 == "0A" && index(own, "[" $10 "]") { print substr($2, 10) }' /proc/net/tcp)
    [[ $port ]] && port=$((16#$port))
}

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost \
    -keyout key.pem -out certificate.pem 2>err
openssl s_server -quiet -www -accept 127.0.0.1:0 -key key.pem -cert certificate.pem >backend.out 2>&1 &
backend=$!
at_exit end_job KILL $backend
eventually "the backend" port_of $backend
backend_address=127.0.0.1:$port

# start_proxy [LAUNCHER...]
start_proxy() {
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    printf '%s\n' 'foreground = yes' 'syslog = no' 'pid =' '[shop]' 'client = yes' \
        "accept = 127.0.0.1:$port" "connect = $backend_address" >stunnel.conf
    "$@" stunnel4 "$T/stunnel.conf" 2>stunnel.log &
    PID=$!
    at_exit end_job KILL "$PID"
    eventually "stunnel" port_of "$PID"
}

# request: leaves its connection open, as $connection.
request() {
    exec {connection}<>"/dev/tcp/127.0.0.1/$port"
    printf 'GET / HTTP/1.0\r\n\r\n' >&$connection
}

serves() {
    request
    read -rt 20 line <&$connection
    exec {connection}>&-
    expect_match "the answer" '^HTTP/1.0 200' "$line"
}

scrape() {
    barrow stat --prometheus --verdict "$PID"
    mv out "$1"
}

# Before: doctor looks at the service as it runs, and it is restarted on barrow, with a cap.
start_proxy
serves
barrow doctor --json -d 0.2 "$PID"
holds 'j["can_run"] is True and j["state"] == "native" and j["expected_gain"] >= 1'
end_job TERM "$PID" || true

start_proxy "$BARROW" run --maxgs 5000 --log barrow.log --
serves
barrow set "$PID" maxgs=120
start_watch "$PID" -o flight --above 60 -i 0.2
scrape calm
grep -q '^barrow_info.*state="active"' calm || fail "stunnel is not on barrow"
alerts_are calm calm

# During: the backend dies without closing its port, and requests pile up against the cap.
kill -STOP $backend
trap '' PIPE
for _ in {1..200}; do request 2>/dev/null || true; done
is_refusing() { barrow stat --json "$PID" && grep -q '"refused_gs":[1-9]' out; }
eventually "the cap to refuse a thread" is_refusing
holds 'j["gs"] == j["peak_gs"] == 120 and j["peak_threads"] <= j["maxprocs"] + 30'
expect_match "the log" '^barrow: reached BARROW_MAXGS=120: pthread_create at stunnel4?\+0x[^ ]+[^'$'\n'']*$' "$(<barrow.log)"

names_backend() { barrow why --json "$1" && python3 -c "import json
exit('$backend_address' not in json.load(open('out'))['verdict']['text'])"; }
eventually "the recorder to name the backend" names_backend flight
scrape trouble
alerts_are calm trouble BarrowFoundTrouble BarrowThreadsPileUp BarrowNearThreadCap BarrowThreadsRefused

# Afterwards: the process is killed, and the recording still tells why.
end_job KILL "$PID" || true
wait "$WATCH" || fail "watch: $(<watch.err)"
barrow why flight
fits_one_screen
shows "$backend_address" 'The process had ended'
barrow report flight -o post-mortem.html
grep -qF "$backend_address" post-mortem.html || fail "the page does not name the backend"
