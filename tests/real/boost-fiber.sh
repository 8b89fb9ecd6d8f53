#!/bin/bash
# Boost.Fiber, whose idle threads spin to steal fibers from the others.
# needs: g++ libboost-fiber-dev python3
# shellcheck source=/dev/null
. "$(dirname "$0")/lib.sh"

g++ -O1 -pthread -o fiber_pool "$PROGRAMS/fiber_pool.cpp" -lboost_fiber -lboost_context
run ./fiber_pool >got 2>>pool.log || fail "status $?"
expect result "1200 steps, sum 18600" "$(<got)"
