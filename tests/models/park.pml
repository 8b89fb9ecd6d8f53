/* runtime/core/park.c: g_commit_park against g_claim.
 *
 * One G waits for news from two wakers, and a third wakes it through a stale pointer. A waker's
 * store of its news may stay in its processor's buffer until its next locked instruction. A lost
 * wake-up shows as an invalid end state, and a G queued twice as a failed assertion.
 *
 * Each BROKEN_ macro makes a plausible mistake, which spin must find. */

#define WAKERS 2

mtype = { AWAKE, PARKED, NOTIFIED };

mtype wakefulness = AWAKE;
bool buffered[WAKERS], news[WAKERS];
byte queued = 1, running;
bool done;

inline flush(waker) {
    if
    :: waker < WAKERS && buffered[waker] -> buffered[waker] = false; news[waker] = true
    :: else
    fi
}

/* run_step, with a step that parks until it has seen all the news. */
active [2] proctype m() {
    bool ready, parked;
    do
    :: done -> break
    :: atomic { queued > 0 -> queued--; running++; assert(running == 1 && queued == 0) }
step:
        ready = news[0];
        ready = ready && news[1];
        if
        :: ready -> done = true
        :: else ->
            running--; /* put_down */
#ifdef BROKEN_COMMIT_OVERWRITES
            atomic { wakefulness = PARKED; parked = true }
#else
            atomic {
                parked = wakefulness == AWAKE;
                if :: parked -> wakefulness = PARKED :: else fi
            }
#endif
            if
            :: parked
            :: else ->
                wakefulness = AWAKE;
                atomic { running++; assert(running == 1 && queued == 0) }
                goto step
            fi
        fi
    od
}

proctype waker(byte id) {
    mtype expected = PARKED;
    if :: id < WAKERS -> buffered[id] = true :: else fi;
#ifdef BROKEN_CLAIM_ONLY_READS
    if :: wakefulness == NOTIFIED -> goto out :: else fi;
#endif
#ifdef BROKEN_CLAIM_NOT_ATOMIC
    expected = wakefulness;
    atomic { flush(id); wakefulness = (expected == PARKED -> AWAKE : NOTIFIED) }
#else
    do
    :: atomic {
        flush(id);
        if
        :: wakefulness == expected ->
            wakefulness = (expected == PARKED -> AWAKE : NOTIFIED);
            break
        :: else -> expected = wakefulness
        fi
    }
    od;
#endif
    if
    :: expected == PARKED -> atomic { queued++; assert(queued == 1 && running == 0) }
    :: else
    fi;
out:
    skip
}

proctype store_buffer(byte id) {
end:
    atomic { buffered[id] -> flush(id) }
}

init {
    atomic {
        run waker(0); run store_buffer(0);
        run waker(1); run store_buffer(1);
        run waker(WAKERS)
    }
}
