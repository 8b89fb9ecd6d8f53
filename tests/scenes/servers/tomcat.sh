#!/bin/bash
# Tomcat: every worker waits for a backend that has been stopped.
# needs: libtomcat10-java wrk
# shellcheck source=tests/scenes/servers/lib.sh
. "$(dirname "$0")/lib.sh"
need javac
need wrk
jars=$(printf /usr/share/java/tomcat10-%s.jar: catalina coyote util util-scan api juli servlet-api annotations-api jaspic-api jni)
[[ -e ${jars%%:*} ]] || skip "needs libtomcat10-java"
javac -nowarn -cp "$jars" -d . "$SOURCE/tests/scenes/servers/Shop.java"

backend=$(free_port)
in_background python3 -c 'import os, signal, socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])), backlog=1000)
os.kill(os.getpid(), signal.SIGSTOP)' "$backend"

for state in native active; do
    port=$(free_port)
    start_server $state java -cp "$jars." Shop "$port" "$backend"
    eventually "a first answer" answers "http://127.0.0.1:$port/"
    healthy_under_load $state "$SERVER" "http://127.0.0.1:$port/" 32
    in_background wrk -t1 -c150 -d60 --timeout 60 "http://127.0.0.1:$port/stock"
    sleep 2
    verdict_is $state "$SERVER" hung_peer "^150 threads .* Shop.fetchStock.* 127.0.0.1:$backend.* is stopped"
    end_job KILL "$JOB" || true
    end_job KILL "$SERVER" || true
done
