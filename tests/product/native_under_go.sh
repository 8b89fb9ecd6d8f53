#!/bin/bash
# A Go program keeps its own scheduler, stripped or not, and barrow says why.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"
need go
need cc

# With cgo a Go program is dynamic, and starts its threads with pthread_create.
cat >main.go <<'END'
package main

// static int answer(void) { return 42; }
import "C"

func main() {
	answers := make(chan int)
	go func() { answers <- int(C.answer()) }()
	println(<-answers)
}
END
for flags in "" "-s -w -buildid="; do
    run_natively GOCACHE="$BUILD/tests/go-cache" GOFLAGS= CGO_ENABLED=1 \
        go build -ldflags="$flags" -o program main.go
    run_preloaded GOMAXPROCS=2 ./program
    expect_match "linked with \"$flags\"" $'^barrow: running on kernel threads: [^\n]*Go[^\n]*\n42$' "$(<err)"
done
