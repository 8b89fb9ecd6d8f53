#!/bin/bash
# gunicorn: one request sleeps with a lock held, and the worker's other threads wait for it.
# needs: gunicorn wrk
# shellcheck source=tests/scenes/servers/lib.sh
. "$(dirname "$0")/lib.sh"
need gunicorn
need wrk
cp "$SOURCE/tests/scenes/servers/shop.py" .

for state in native active; do
    address=127.0.0.1:$(free_port)
    start_server $state gunicorn --bind "$address" --threads 32 --timeout 600 shop
    eventually "a first answer" answers "http://$address/"
    worker=$(pgrep -P "$SERVER")
    at_exit kill -KILL "$worker"
    healthy_under_load $state "$worker" "http://$address/" 16
    in_background wrk -t1 -c1 -d60 --timeout 60 "http://$address/reload"
    sleep 0.5
    in_background wrk -t1 -c40 -d60 --timeout 60 "http://$address/"
    sleep 1
    verdict_is $state "$worker" convoy '^31 threads .* read_catalogue.* catalogue_lock.* sleeps in reload_catalogue'
    end_job KILL "$SERVER" || true
done
