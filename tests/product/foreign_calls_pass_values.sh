#!/bin/bash
# Every scalar and pointer type, and errno, pass through a foreign call declared by a pasted header.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/lib.sh"

# The counts include one call before the first thread.
header=$(<"$SOURCE/tests/product/programs/lib/crunch.h")
for text in "$header" "${header//$'\n'/$'\r\n'}"; do
    run_active BARROW_FOREIGN="$text" "$PROGRAMS/foreign_calls" types
    expect_one_line "stderr" '^barrow: state='
    expect foreign_calls 14 "$(summary_field foreign_calls)"
done
run_active BARROW_FOREIGN="$header" "$PROGRAMS/foreign_calls" errno
expect foreign_calls 2 "$(summary_field foreign_calls)"

# barrow and libffi use these themselves, and the first three are ifuncs.
run_active GOMAXPROCS=2 BARROW_FOREIGN='size_t strlen(const char *); void *memset(void *, int, size_t);
    void *memcpy(void *, const void *, size_t); void *malloc(size_t); void *calloc(size_t, size_t);
    void free(void *); int mprotect(void *, size_t, int)' "$PROGRAMS/gather" 100
expect_one_line "stderr with libc's functions" '^barrow: state='
expect_between "foreign calls into libc" 1 100000 "$(summary_field foreign_calls)"
