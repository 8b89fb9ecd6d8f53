#!/bin/bash
# jemalloc and tcmalloc may be preloaded before or after barrow.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

found=0
for allocator in libjemalloc.so.2 libtcmalloc_minimal.so.4; do
    [[ -z $(LD_PRELOAD=$allocator env true 2>&1) ]] || continue
    found=$((found + 1))
    for order in "$allocator:$LIBRARY" "$LIBRARY:$allocator"; do
        run_active LD_PRELOAD="$order" GOMAXPROCS=2 "$PROGRAMS/everyday"
        run_active LD_PRELOAD="$order" BARROW_COROUTINES=yield BARROW_FOREIGN='int atoi(char *)' \
            "$PROGRAMS/everyday" 8
    done
done
((found == 2)) || skip "needs libjemalloc2 and libtcmalloc-minimal4"

# jemalloc starts its own threads as it loads, with the pthread_create of the next library.
background=(MALLOC_CONF=background_thread:true "$PROGRAMS/everyday")
run_active LD_PRELOAD="libjemalloc.so.2:$LIBRARY" "${background[@]}"
expect_between "Gs, with jemalloc's" 26 1000 "$(summary_field gs)"
run_natively LD_PRELOAD="$LIBRARY:libjemalloc.so.2" "${background[@]}"
expect_one_line "jemalloc's threads, unseen" "running on kernel threads: .*other threads"
