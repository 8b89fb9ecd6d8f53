#include "shim/load/load.h"

#include "interpose/interpose.h"
#include "interpose/signal/signal.h"
#include "runtime/base/log.h"
#include "runtime/monitor/limits.h"
#include "runtime/runtime.h"
#include "shim/arch/arch.h"
#include "shim/arch/swapcontext.h"
#include "shim/code/loader.h"
#include "shim/load/creation.h"
#include "shim/load/glibc.h"
#include "shim/load/own_calls.h"
#include "shim/load/own_stack.h"
#include "shim/load/request.h"

#include <dlfcn.h>
#include <pthread.h>

enum state { DORMANT, WAKING, ACTIVE, NATIVE };

struct wake_hooks wake_hooks;
__thread struct creation creation __attribute__((tls_model("initial-exec")));

static _Atomic enum state state;
static bool has_been_active; /* perhaps in a parent */

__attribute__((visibility("default"))) const uint32_t barrow_layout_version = BARROW_LAYOUT_VERSION;

bool state_is_active(void) { return PEEK(state) == ACTIVE; }

long request(int request, long number, void *pointer) {
    long result = state_is_active() ? gate_request(request, number, pointer) : 0;
    return result == -ENOSYS ? 0 : result; /* in a child that shares the memory */
}

static void leave_process(bool own_memory) {
    gate_close();
    if (own_memory) state = DORMANT;
}

static void find_vdso_clock(void) {
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    int (*function)(clockid_t, struct timespec *);
    *(void **)&function = vdso ? dlsym(vdso, "__vdso_clock_gettime") : NULL;
    clock_vdso = function;
}

static void set_default_stack(size_t size) {
    pthread_attr_t attributes;
    if (pthread_getattr_default_np(&attributes) != 0) return;
    if (pthread_attr_setstacksize(&attributes, size) == 0) pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

static const char *start(const struct settings *settings, uint64_t mask) {
    struct interpose_options options = {.catch_signal = gate_catch,
                                        .restorer = gate_restore,
                                        .handler_return = gate_handler_return,
                                        .start_dispatch = gate_dispatch_start,
                                        .stop_patching = patch_stop,
                                        .leave_process = leave_process,
                                        .expect_code = patch_expect_code,
                                        .program_pc = patch_program_pc,
                                        .resume_pc = patch_resume_pc,
                                        .describe_call_site = call_site_describe,
                                        .find_callers = call_site_find_callers,
                                        .creation_offset =
                                            (char *)&creation - (char *)__builtin_thread_pointer(),
                                        .summary = settings->summary};
    struct runtime_options scheduler = {
        .hooks = {.gate = gate_enter, .bypass = gate_bypass, .enter_program = gate_leave},
        .maxprocs = settings->maxprocs,
        .max_threads = settings->max_threads ? settings->max_threads : LIMITS_DEFAULT_MAX_THREADS,
        .max_gs = settings->max_gs,
        .io_threads = settings->io_threads,
        .schedtrace_ms = settings->schedtrace_ms,
        .scheddetail = settings->scheddetail,
        .schedtime = settings->schedtime,
        .coroutines_yield = settings->coroutines_yield,
        .seed = settings->seed};
    const char *failure = glibc_learn(&options.glibc);
    if (failure) return failure;
    if (!glibc_rseq_stop(&options)) return "glibc's restartable sequence cannot be unregistered";
    if (has_been_active)
        runtime_forget();
    else
        find_vdso_clock();
    has_been_active = true;
    say_open_log();
    failure = interpose_start(&options, &scheduler, mask);
    if (failure) log_close();
    if (failure) glibc_rseq_restore();
    return failure;
}

static void complain(void) {
    settings_complain();
    if (wake_hooks.complain_of_foreign) wake_hooks.complain_of_foreign();
}

__attribute__((used)) size_t swapcontext_mask_offset;

static void stay_native(const char *obstacle) {
    note_reason(obstacle);
    state = NATIVE;
    say("running on kernel threads: %s", obstacle);
}

/* The caller blocks every signal, and had `*earlier_mask`. */
static void try_to_start(void *earlier_mask) {
    const struct settings *settings = state_settings();
    const char *obstacle = obstacle_find();
    complain();
    loader_learn();
    if (settings->nopatch) patch_stop();
    if (!obstacle && !settings->nopatch) obstacle = patch_start();
    if (!obstacle) obstacle = start(settings, *(uint64_t *)earlier_mask);
    if (obstacle) {
        stay_native(obstacle);
        return;
    }
    state = ACTIVE;
    swapcontext_mask_offset = offsetof(struct thread, signals.mask);
}

static void wake(void) {
    const char *obstacle = obstacle_known();
    if (obstacle) {
        complain();
        stay_native(obstacle);
        return;
    }
    uint64_t mask = m_mask(SIG_SETMASK, ~0UL);
    run_on_own_stack(try_to_start, &mask);
    if (state == NATIVE) {
        m_mask(SIG_SETMASK, mask);
        return;
    }
    interpose_open_signals();
    if (wake_hooks.resume_control) wake_hooks.resume_control();
    if (wake_hooks.resume_foreign) wake_hooks.resume_foreign();
    if (state_settings()->stack_size) set_default_stack(state_settings()->stack_size);
}

bool state_wake(void) {
    enum state dormant = DORMANT;
    if (PEEK(state) == DORMANT && !settings_exclude_program() &&
        atomic_compare_exchange_strong(&state, &dormant, WAKING)) {
        int saved_errno = errno;
        wake();
        errno = saved_errno;
    }
    return state_is_active();
}

/* This may be the last chance to learn of earlier filters, and to open the decoder. */
void state_expect_filter(void) {
    if (PEEK(state) != DORMANT || settings_exclude_program() || obstacle_known()) return;
    int saved_errno = errno;
    if (has_been_active || !obstacle_find_other_runtime()) {
        own_calls_survey();
        if (!state_settings()->nopatch && own_calls_may_open_files()) patch_load_decoder();
    }
    errno = saved_errno;
}

/* While barrow is active this only matters to fork children. */
void state_note_filter(const struct sock_fprog *program) {
    own_calls_judge(program, PEEK(state) == DORMANT);
}

__attribute__((destructor)) static void at_exit(void) {
    if (state == NATIVE && state_settings()->summary)
        say("state=native gs=0 peak_gs=0 peak_threads=0 handoffs=0 preemptions=0 traps=0 patched=0 "
            "foreign_calls=0");
}
