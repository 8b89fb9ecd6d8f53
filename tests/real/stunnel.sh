#!/bin/bash
# stunnel, a thread per connection: 64 clients go into TLS and out again, before and after a reload.
# needs: stunnel4 openssl python3
# shellcheck source=/dev/null
. "$(dirname "$0")/lib.sh"

front=$(free_port) middle=$(free_port) back=$(free_port)
mkdir www
for size in 0 1 4096 65537 300000; do head -c "$size" /dev/urandom >"www/$size"; done
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost \
    -keyout key.pem -out certificate.pem 2>openssl.out
cat >stunnel.conf <<END
foreground = yes
syslog = no
pid =
[in]
client = yes
accept = 127.0.0.1:$front
connect = 127.0.0.1:$middle
[out]
accept = 127.0.0.1:$middle
connect = 127.0.0.1:$back
cert = $T/certificate.pem
key = $T/key.pem
END

/usr/bin/python3 "$PROGRAMS/http_server.py" "$back" www 64 >backend.log 2>&1 &
backend=$!
wait_port "$back"
start stunnel stunnel4 "$T/stunnel.conf"
wait_port "$front"
wait_port "$middle"

converse() { /usr/bin/python3 "$PROGRAMS/http_client.py" "$front" www 64 5 --converse; }
reloaded() { (($(grep -c "Configuration successful" stunnel.log) == 2)); }

converse || fail "the clients"
kill -HUP "$SERVER"
eventually "the reload" reloaded
wait_port "$front"
wait_port "$middle"
converse || fail "the clients, after the reload"

kill -TERM "$SERVER" "$backend"
stopped 0
wait "$backend"
expect "the backend's last words" "served 1408 requests on 128 connections" "$(<backend.log)"
