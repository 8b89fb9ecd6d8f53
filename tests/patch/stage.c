#include "tests/patch/stage.h"

#include "interpose/arch/program.h"
#include "interpose/task/options.h"
#include "shim/arch/patch.h"

#include <asm/prctl.h>
#include <stdio.h>
#include <sys/prctl.h>

enum { HAS_RESTORER = 0x04000000, SKIP = 77 };

void stage_gate(void), stage_restorer(void);
extern const char __executable_start[], etext[];

struct m stage_m = {.entry = stage_gate, .self = &stage_m};
_Atomic long stage_traps, stage_breakpoints;
void (*stage_on_trap)(const greg_t *registers);

/* What the rest of barrow would provide. */
struct interpose_options interpose;
struct code_guard code_guard;

void fatal(const char *why) {
    sys(SYS_write, 2, why, strlen(why));
    __builtin_trap();
}

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t pc = registers[REG_RIP];
    if (number == SIGSYS) {
        stage_traps++;
        if (stage_on_trap) stage_on_trap(registers);
        registers[REG_R11] = (greg_t)patch_site(pc);
        registers[REG_RCX] = (greg_t)pc;
        registers[REG_RIP] = (greg_t)stage_gate;
    } else if (number == SIGTRAP && patch_owns_breakpoint(pc - 1)) {
        stage_breakpoints++;
        registers[REG_RIP]--;
    } else if (pc >= (uintptr_t)program_access_begin && pc < (uintptr_t)program_access_end) {
        registers[REG_RIP] = (greg_t)program_access_failed;
    } else {
        fatal("a stray fault or breakpoint\n");
    }
}

void stage_catch(int number, void (*handler)(int, siginfo_t *, void *)) {
    const uintptr_t action[] = {(uintptr_t)handler, SA_SIGINFO | HAS_RESTORER,
                                (uintptr_t)stage_restorer, 0};
    sys(SYS_rt_sigaction, number, action, NULL, sizeof(uint64_t));
}

static long set_dispatch(bool on) {
    return on ? sys(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, __executable_start,
                    etext - __executable_start)
              : sys(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
}

void stage_dispatch(bool on) {
    static const int caught[] = {SIGSYS, SIGTRAP, SIGSEGV, SIGBUS};
    /* Each time, since cmocka installs handlers of its own around every test. */
    for (size_t i = 0; i < COUNT_OF(caught); i++) stage_catch(caught[i], on_signal);
    if (set_dispatch(on)) fatal("cannot set dispatch\n");
}

void stage_start(void) {
    const char *refusal = patch_start();
    if (!refusal && (set_dispatch(true) || set_dispatch(false)))
        refusal = "the kernel refuses Syscall User Dispatch";
    if (refusal) {
        printf("skipped: %s\n", refusal);
        exit(SKIP);
    }
    sys(SYS_arch_prctl, ARCH_SET_GS, &stage_m);
    stage_dispatch(false);
}

bool stage_has_writable_code(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps) return false;
    bool found = false;
    for (char line[512]; fgets(line, sizeof line, maps);) found |= strstr(line, " rwx") != NULL;
    fclose(maps);
    return found;
}
