#!/bin/bash
# Whatever the library exports or links ends up in every program, so both are listed here.
# shellcheck source=tests/product/lib.sh
. "$(dirname "$0")/../product/lib.sh"

exports=(
    barrow_control barrow_g_chunks barrow_layout_version

    # They wake barrow.
    pthread_create thrd_create makecontext timer_create mq_notify getaddrinfo_a
    aio_{read,write,fsync}{,64} lio_listio{,64}

    # They may be given a process-shared mutex that records its owner.
    pthread_mutex_{lock,trylock,timedlock,clocklock,unlock} pthread_cond_{wait,timedwait,clockwait}

    # It is faster than glibc's.
    swapcontext

    # It reads the id of a thread that may be using such a mutex.
    pthread_sigqueue

    # They may install a seccomp filter.
    prctl syscall

    # A fork child may give them the id of a thread of its parent's.
    ptrace waitpid kill tgkill

    # It lets a program with a shared AddressSanitizer start.
    __asan_default_options
)

printf '%s\n' "${exports[@]}" | sort >wanted
nm --dynamic --defined-only --format=just-symbols "$LIBRARY" | sort >got
diff wanted got >out || fail "the library lacks those marked <, and also exports those marked >"

objdump --private-headers "$LIBRARY" >headers
expect "libraries linked, beside the loader" libc.so.6 \
    "$(awk '$1 == "NEEDED" && $2 !~ /^ld-linux/ { print $2 }' headers | xargs)"
expect "the stack's permissions" rw- "$(awk '$1 == "STACK" { getline; print $NF }' headers)"
expect "text relocations and search paths" "" "$(awk '/TEXTREL|RPATH|RUNPATH/' headers)"
