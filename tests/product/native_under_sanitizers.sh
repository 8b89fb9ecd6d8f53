#!/bin/bash
# A sanitizer follows kernel threads: the program stays on them, and barrow says why.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

cat >threads.c <<'END'
#include <pthread.h>
static void *run(void *argument) { return argument; }
int main(void) {
    pthread_t thread;
    return pthread_create(&thread, 0, run, 0) || pthread_join(thread, 0);
}
END

# Older sanitizers crash now and then where the kernel randomises more address bits than they expect.
fixed_layout=(setarch -R)
"${fixed_layout[@]}" true 2>/dev/null || fixed_layout=()

tried=0
for build in gcc:{address,thread,leak} clang:{address,thread,memory}; do
    "${build%:*}" -fsanitize="${build#*:}" threads.c -o threads 2>/dev/null || continue
    "${fixed_layout[@]}" ./threads 2>/dev/null || continue
    tried=$((tried + 1))
    run_natively "${fixed_layout[@]}" env LD_PRELOAD="$LIBRARY" ./threads
    expect_one_line "$build" "^barrow: running on kernel threads: .*sanitizer"
done
((tried)) || skip "no sanitizer works here"
