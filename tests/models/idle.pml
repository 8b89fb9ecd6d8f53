/* runtime/sched/idle.c, and runtime/core/p.c and wake.c: Ms that go idle, against those that make work.
 *
 * When everything has come to rest, no G may be runnable while a P has no M. sysmon would mend that
 * some milliseconds later, so it is left out, and a G may keep its P for ever. Timers, descriptors,
 * clusters and locked Gs are left out too. An atomic block is one instruction, or a section under
 * sched.lock; every store that matters is followed by a fence in the code, so memory is sequentially consistent.
 * The inlines have the names of the C functions.
 *
 * Each BROKEN_ macro makes a plausible mistake, which spin must find. */

#ifndef PS
#define PS 2
#endif
#ifdef BROKEN_POLLER_DOES_NOT_LOOK
#define EVENTS 1
#endif
#ifndef EVENTS
#define EVENTS 2 /* wake-ups and blocking calls, in all */
#endif
#ifndef KINDS /* of event. All at once, with two events, take too long for a test. */
#define KINDS (QUEUES + HANDS_OVER + BLOCKS + OUTSIDER)
#endif
#define QUEUES 1
#define HANDS_OVER 2
#define BLOCKS 4
#define OUTSIDER 8
#define MAY(kind) (events && (KINDS) & kind)
/* With two events there are too many states, unless looking for an M is one step. */
#if EVENTS > 1
#define SUMMONING atomic
#else
#define SUMMONING
#endif
#define MS (PS + 1)
#define NONE 255

mtype = { IDLE, WANTED, WANTED_TO_SPIN, HELD, UNBORN, ASLEEP, AWAKE };

mtype p_state[PS] = IDLE, m_state[MS] = UNBORN;
byte ring[PS], global, handovers[PS], events = EVENTS;
bool next[PS];
byte spinning, idle_p_count = PS - 1, wanting_count, starting = 1, pollers;
bool watching, kicked;
bool at_limit; /* an M could not be made, and from there on it is sysmon's affair */

hidden byte i;

inline p_take_idle(taken) {
    d_step {
        taken = NONE;
        for (i : 0 .. PS - 1) { if :: p_state[i] == IDLE -> taken = i :: else fi }
        if :: taken != NONE -> p_state[taken] = HELD; idle_p_count-- :: else fi
    }
}

inline take_wanting_p() {
    d_step {
        for (i : 0 .. PS - 1) {
            if :: p_state[i] == WANTED || p_state[i] == WANTED_TO_SPIN -> p = i :: else fi
        }
        if
        :: p != NONE ->
            is_spinning = p_state[p] == WANTED_TO_SPIN;
            p_state[p] = HELD;
            wanting_count--
        :: else
        fi
    }
}

inline p_put_idle() { d_step { p_state[p] = IDLE; idle_p_count++; p = NONE } }

/* Wakes the first M in that state. `unserved` is zeroed if there is one. */
inline start_m(state) {
    d_step {
        for (i : 0 .. MS - 1) {
            if
            :: unserved > 0 && m_state[i] == state -> m_state[i] = AWAKE; starting++; unserved = 0
            :: else
            fi
        }
    }
}

inline subtract(count) { unserved = (unserved > count -> unserved - count : 0) }

inline m_summon_for_p() {
    SUMMONING {
        unserved = wanting_count;
        subtract(starting);
        start_m(ASLEEP);
        if
        :: unserved > 0 ->
            atomic { unserved = 0; kicks = pollers > 0 }
            atomic { kicked = kicked || kicks; kicks = false }
            unserved = wanting_count;
            subtract(starting);
            subtract(pollers);
            atomic { start_m(UNBORN); at_limit = at_limit || unserved > 0; unserved = 0 }
        :: else
        fi
    }
}

inline ms_summon_for_ps() {
    SUMMONING {
        left = wanting_count;
        do
        :: left > 0 -> left--; m_summon_for_p()
        :: else -> break
        od
    }
}

inline p_wake() {
    do
    :: idle_p_count > 0 ->
        if
        :: atomic { spinning == 0 -> spinning = 1 }
            p_take_idle(other);
            if
            :: other == NONE ->
                atomic { spinning--; other = 0 }
#ifdef BROKEN_FAILED_WAKER_GIVES_UP
                break
#endif
            :: else ->
                atomic { p_state[other] = WANTED_TO_SPIN; wanting_count++; other = 0 }
                m_summon_for_p();
                break
            fi
        :: else -> break
        fi
    :: else -> break
    od
}

#if PS == 2
#define ANY(array) (array[0] || array[1])
#define SUM(array) (array[0] + array[1])
#else
#define ANY(array) (array[0] || array[1] || array[2])
#define SUM(array) (array[0] + array[1] + array[2])
#endif

/* ps_have_queued_work, and then ps_have_waiting_handover if that counts. */
inline look(handovers_count) {
    found = ANY(ring);
    found = found || global;
    found = found || (handovers_count && ANY(next))
}

inline stop_watching() { if :: is_watching -> is_watching = false; watching = false :: else fi }
inline stop_spinning() { if :: is_spinning -> is_spinning = false; spinning-- :: else fi }
inline start_spinning() { is_spinning = true; spinning++ }

proctype m(byte id) {
    byte p = NONE, other, left, seen, unserved;
    bool is_spinning, is_watching, is_new = true, found, kicks;

    if
    :: id == 0 -> atomic { p = 0; is_new = false; goto program }
    :: else
    fi;
end_unborn:
    m_state[id] == AWAKE;

idle_wait:
    atomic { if :: is_new -> starting--; is_new = false :: else fi }
    take_wanting_p();
    if
    :: p != NONE -> goto pick
    :: atomic { p == NONE && global -> found = true; goto take_idle_p_to_spin }
    :: else
    fi;
choose_sleep:
    if
    :: idle_p_count && (pollers < idle_p_count || is_watching) -> pollers++
    :: else ->
        if :: is_watching -> goto idle_stop_spinning :: else fi;
        m_state[id] = ASLEEP;
        ms_summon_for_ps();
end_sleep:
        atomic { m_state[id] == AWAKE; is_new = true; goto idle_wait }
    fi;
#ifndef BROKEN_POLLER_DOES_NOT_LOOK
    if :: wanting_count -> goto polled :: else fi;
#endif
end_poll:
    if
    :: atomic { kicked -> kicked = false; found = true }
    :: is_watching /* its nap is over */
    fi;
polled:
    pollers--;
    take_wanting_p();
    if :: p == NONE && (found || is_watching) -> p_take_idle(p) :: else fi;
#ifndef BROKEN_KICK_NOT_PASSED_ON
    if :: found -> ms_summon_for_ps() :: else fi;
#endif
    atomic { found = false; if :: p == NONE -> goto idle_wait :: else fi }

pick:
    if
    :: atomic { next[p] -> next[p] = false; goto found_g }
    :: atomic { ring[p] -> ring[p]--; goto found_g }
    :: atomic { global -> global--; goto found_g }
    :: else
    fi;

    /* idle_search */
    if
    :: !is_spinning && PS - idle_p_count > 1 && 2 * spinning < PS - idle_p_count -> start_spinning()
    :: !is_spinning && PS - idle_p_count <= 1 -> stop_watching()
    :: else
    fi;
    seen = SUM(handovers) - handovers[p];
    if
    :: is_spinning ->
        /* A steal may miss what is being added, or leave a handover that is still fresh. */
        atomic {
            select(other : 0 .. PS - 1);
            if
            :: ring[other] ->
                ring[p] = (ring[other] - 1) / 2;
                ring[other] = ring[other] / 2;
                other = 0; seen = 0;
                goto found_g
            :: !ring[other] && next[other] -> next[other] = false; other = 0; seen = 0; goto found_g
            :: else -> other = 0
            fi
        }
        atomic {
            if
            :: SUM(handovers) - handovers[p] == seen -> stop_watching()
            :: else -> if :: !watching -> watching = true; is_watching = true :: else fi
            fi
        }
    :: else
    fi;

    /* give_up_p */
    atomic { seen = 0; p_put_idle() }
    stop_spinning();
#ifndef BROKEN_NO_SECOND_LOOK
    look(!watching);
#endif
    if :: !found -> goto idle_wait :: else fi;
take_idle_p_to_spin:
    atomic { found = false; if :: spinning -> goto choose_sleep :: else fi }
    atomic { p_take_idle(p); if :: p == NONE -> goto choose_sleep :: else fi }
    start_spinning();
    goto pick;

found_g:
idle_stop_spinning:
    if
    :: is_spinning || is_watching ->
        stop_watching();
        stop_spinning();
#ifndef BROKEN_SPINNER_CALLS_NOBODY
        if
        :: idle_p_count -> look(true); if :: found -> found = false; p_wake() :: else fi
        :: else
        fi
#endif
    :: else
    fi;
    if :: p == NONE -> goto idle_wait :: else fi;

program:
    if
    :: goto pick /* the G parks */
    :: goto end_for_ever
    :: atomic { MAY(QUEUES) -> events--; ring[p]++ } /* g_wake_behind */
    :: atomic { /* g_wake */
        MAY(HANDS_OVER) -> events--;
        handovers[p]++;
        ring[p] = ring[p] + next[p];
        next[p] = true
    }
    :: atomic { /* p_hand_off, for a call that never returns */
        MAY(BLOCKS) -> events--;
        if
        :: ring[p] || next[p] || global ->
            p_state[p] = WANTED; wanting_count++; p = NONE;
            goto handed_off
        :: else -> skip
        fi
    }
        p_put_idle();
        look(true);
        if :: found -> found = false; p_wake() :: else fi;
        goto end_for_ever
    fi;

    /* m_share_work */
    found = ring[p] || global;
    found = found || (next[p] && !watching);
    if :: found -> found = false; p_wake() :: else fi;
    goto program;

handed_off:
    m_summon_for_p();
end_for_ever:
    false
}

/* An M without a P. It readies a G, or harvests a kick that was meant for a poller. */
proctype outsider() {
    byte other, left, unserved;
    bool kicks;
end:
    do
    :: atomic { MAY(OUTSIDER) -> events--; global++ } p_wake()
    :: atomic { MAY(OUTSIDER) && kicked -> events--; kicked = false }
#ifndef BROKEN_KICK_NOT_PASSED_ON
        ms_summon_for_ps()
#endif
    od
}

init {
    atomic {
        p_state[0] = HELD;
        m_state[0] = AWAKE;
        m_state[1] = AWAKE;
        run outsider();
        for (i : 0 .. MS - 1) { run m(i) }
    }
    timeout;
    assert(at_limit || (!wanting_count && !spinning));
    assert(at_limit || !idle_p_count || !(global || ANY(ring) || ANY(next)))
}
