/* runtime/sched/idle.c and p.c: Ms that go idle, against those that make work.
 *
 * When everything has come to rest, no G may be runnable while a P has no M. sysmon would mend that
 * some milliseconds later, so it is left out, and a G may keep its P for ever. Timers, descriptors
 * and locked Gs are left out too. An atomic block is one instruction, or a section under sched.lock;
 * every store that matters is followed by a fence in the code, so memory is sequentially consistent.
 * The inlines have the names of the C functions.
 *
 * Each BROKEN_ macro makes a plausible mistake, which spin must find. */

#ifndef PS
#define PS 2
#endif
#ifndef EVENTS
#define EVENTS 2 /* wake-ups and blocking calls, in all */
#endif
#ifndef KINDS /* of event. All at once, with two events, take seven million states. */
#define KINDS (QUEUES + HANDS_OVER + BLOCKS + OUTSIDER)
#endif
#define QUEUES 1
#define HANDS_OVER 2
#define BLOCKS 4
#define OUTSIDER 8
#define MAY(kind) (events && (KINDS) & kind)
#define MS (PS + 1)
#define NONE 255

mtype = { IDLE, WANTED, WANTED_TO_SPIN, HELD, UNBORN, ASLEEP, AWAKE };

mtype p_state[PS] = IDLE, m_state[MS] = UNBORN;
byte ring[PS], global, handovers[PS], given[MS], events = EVENTS;
bool next[PS], given_to_spin[MS];
byte spinning, idle_p_count = PS - 1, wanting_count, starting = 1, pollers;
bool watching, kicked;
bool at_limit; /* an M could not be made, and from there on it is sysmon's affair */

hidden byte i;

inline p_take_idle_locked(taken) {
    d_step {
        taken = NONE;
        for (i : 0 .. PS - 1) { if :: p_state[i] == IDLE -> taken = i :: else fi }
        if :: taken != NONE -> p_state[taken] = HELD; idle_p_count-- :: else fi
    }
}

inline p_take_wanting_locked(taken, to_spin) {
    d_step {
        taken = NONE;
        for (i : 0 .. PS - 1) {
            if :: p_state[i] == WANTED || p_state[i] == WANTED_TO_SPIN -> taken = i :: else fi
        }
        if
        :: taken != NONE ->
            to_spin = p_state[taken] == WANTED_TO_SPIN;
            p_state[taken] = HELD;
            wanting_count--
        :: else
        fi
    }
}

inline p_put_idle_locked() { p_state[p] = IDLE; idle_p_count++; p = NONE }

inline first_m(state) {
    d_step {
        other = NONE;
        for (i : 0 .. MS - 1) { if :: other == NONE && m_state[i] == state -> other = i :: else fi }
    }
}

/* find_m_and_unlock, up to its unlock and from there on. */
inline find_m_locked() {
    first_m(ASLEEP);
    if
    :: other != NONE ->
        p_take_wanting_locked(given[other], given_to_spin[other]);
        m_state[other] = AWAKE
    :: else ->
        kicks = wanting_count > starting && pollers > 0;
        creates = wanting_count > starting + pollers
    fi;
    other = 0
}

inline find_m_unlocked() {
    if :: atomic { kicks -> kicked = true; kicks = false } :: else fi;
    if
    :: atomic {
        creates ->
        first_m(UNBORN);
        if :: other == NONE -> at_limit = true :: else -> m_state[other] = AWAKE; starting++ fi;
        creates = false;
        other = 0
    }
    :: else
    fi
}

inline ps_find_ms() {
    left = wanting_count;
    do
    :: atomic { left > 0 -> left--; if :: wanting_count -> find_m_locked() :: else -> left = 0 fi }
        find_m_unlocked()
    :: else -> break
    od
}

inline p_wake() {
    if
    :: idle_p_count > 0 ->
        if
        :: atomic { spinning == 0 -> spinning = 1 }
            atomic {
                p_take_idle_locked(other);
                if
                :: other == NONE -> spinning--; other = 0
                :: else -> p_state[other] = WANTED_TO_SPIN; wanting_count++; find_m_locked()
                fi
            }
            find_m_unlocked()
        :: else
        fi
    :: else
    fi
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
    byte p = NONE, other, left, seen;
    bool is_spinning, is_watching, is_new = true, found, kicks, creates;

    if
    :: id == 0 -> atomic { p = 0; is_new = false; goto program }
    :: else
    fi;
end_unborn:
    m_state[id] == AWAKE;

idle_wait:
    atomic {
        if :: is_new -> starting--; is_new = false :: else fi;
        p_take_wanting_locked(p, is_spinning);
        if
        :: p != NONE -> goto pick
        :: p == NONE && global && !spinning && idle_p_count ->
            p_take_idle_locked(p);
            start_spinning();
            goto pick
        :: else
        fi;
        if
        :: idle_p_count && (pollers < idle_p_count || is_watching) -> pollers++; goto end_poll
        :: else -> stop_watching(); m_state[id] = ASLEEP
        fi
    }
end_sleep:
    atomic {
        m_state[id] == AWAKE;
        p = given[id]; is_spinning = given_to_spin[id];
        given[id] = 0; given_to_spin[id] = false;
        goto pick
    }

end_poll:
    if
    :: atomic { kicked -> kicked = false; found = true }
    :: is_watching /* its nap is over */
    fi;
    atomic {
        pollers--;
        p_take_wanting_locked(p, is_spinning);
        if :: p == NONE -> p_take_idle_locked(p) :: else fi
    }
#ifndef BROKEN_KICK_NOT_PASSED_ON
    if :: found -> ps_find_ms() :: else fi;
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
    if :: !is_spinning && 2 * spinning < PS - idle_p_count -> start_spinning() :: else fi;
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
    atomic { seen = 0; if :: global -> goto pick :: else -> p_put_idle_locked() fi }
    stop_spinning();
#ifndef BROKEN_NO_SECOND_LOOK
    look(!watching);
#endif
    if
    :: atomic { found && !spinning -> found = false }
        atomic { p_take_idle_locked(p); if :: p == NONE -> goto idle_wait :: else fi }
        start_spinning();
        goto pick
    :: else -> atomic { found = false; goto idle_wait }
    fi;

found_g: /* idle_stop_spinning */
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
            find_m_locked();
            goto handed_off
        :: else -> p_put_idle_locked(); found = !pollers
        fi
    }
        if :: !found -> look(true) :: else fi;
        if :: found -> found = false; p_wake() :: else fi;
        goto end_for_ever
    fi;

    /* m_share_work */
    found = ring[p] || global;
    found = found || (next[p] && !watching);
    if :: found -> found = false; p_wake() :: else fi;
    goto program;

handed_off:
    find_m_unlocked();
end_for_ever:
    false
}

/* An M without a P. It readies a G, or harvests a kick that was meant for a poller. */
proctype outsider() {
    byte other, left;
    bool kicks, creates;
end:
    do
    :: atomic { MAY(OUTSIDER) -> events--; global++ } p_wake()
    :: atomic { MAY(OUTSIDER) && kicked -> events--; kicked = false }
#ifndef BROKEN_KICK_NOT_PASSED_ON
        ps_find_ms()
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
