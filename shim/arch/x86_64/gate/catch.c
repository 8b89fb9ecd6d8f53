/* The one handler that the kernel knows. */
#include "interpose/signal/signal.h"
#include "runtime/arch/vectors.h"
#include "shim/arch/gate.h"
#include "shim/arch/patch.h"

#include <linux/audit.h>

/* gate.S */
void gate_attend(void), gate_plain_attend(void);
long gate_legacy_call(const greg_t *registers);
extern const char gate_leaving_begin[], gate_leaving_end[], gate_plain_begin[], gate_plain_end[];

enum { FROM_SECCOMP = 1, FROM_DISPATCH = 2, UNUSUAL_FLAGS = 0x40500 };

static void trap(struct m *m, const siginfo_t *info, greg_t *registers) {
    COUNT_EVENT(m, TRAPS);
    if (info->si_arch != AUDIT_ARCH_X86_64) {
        registers[REG_RAX] = gate_legacy_call(registers);
    } else if (!m->in_program) {
        /* barrow's own call of the vDSO, which could not read this machine's clock. */
        clock_vdso = NULL;
        registers[REG_RAX] = sys(info->si_syscall, registers[REG_RDI], registers[REG_RSI]);
    } else {
        uintptr_t pc = (uintptr_t)registers[REG_RIP];
        m->in_program = false;
        registers[REG_RCX] = (greg_t)pc;
        registers[REG_R11] = (greg_t)(info->si_syscall == SYS_rt_sigreturn ? pc : patch_site(pc));
        registers[REG_RIP] = (greg_t)gate_enter;
    }
}

/* The instruction faults again, and that ends the process. */
static void leave_to_kernel(int signal) {
    sys(SYS_rt_sigaction, signal, &(struct action){0}, NULL, sizeof(uint64_t));
    if (signal == SIGTRAP) sys(SYS_tkill, sys(SYS_gettid), signal);
}

static void stop_program(struct m *m, ucontext_t *context, bool is_saved) {
    greg_t *registers = context->uc_mcontext.gregs;
    if (!is_saved) {
        if (registers[REG_RIP] == (greg_t)gate_enter) registers[REG_RIP] = registers[REG_RCX] - 2;
        registers_from_context(&m->current->record.registers, &context->uc_mcontext);
        m->current->exact = true;
    }
    m->in_program = false;
    registers[REG_RIP] = (greg_t)gate_attend;
    registers[REG_EFL] &= ~(greg_t)UNUSUAL_FLAGS;
}

void gate_catch(int signal, siginfo_t *info, void *argument) {
    ucontext_t *context = argument;
    greg_t *registers = context->uc_mcontext.gregs;
    struct m *m = m_self();
    if (interpose_recover(info, context)) return;
    if (m && signal == SIGSYS && info->si_code == FROM_DISPATCH) {
        trap(m, info, registers);
        return;
    }
    uintptr_t pc = (uintptr_t)registers[REG_RIP];
    if (signal == SIGTRAP && info->si_code == SI_KERNEL && patch_owns_breakpoint(pc - 1)) {
        registers[REG_RIP]--;
        return;
    }
    bool is_leaving = pc >= (uintptr_t)gate_leaving_begin && pc < (uintptr_t)gate_leaving_end;
    /* This handler can interrupt its own run for a fault. */
    bool is_in_program = m && m->in_program && !m_on_own_stacks(m, (uintptr_t)registers[REG_RSP]);
    if (m && pc >= (uintptr_t)gate_plain_begin && pc < (uintptr_t)gate_plain_end) {
        interpose_catch(m, info, context);
        m->in_program = false;
        registers[REG_RIP] = (greg_t)gate_plain_attend;
    } else if (m && (is_leaving || is_in_program)) {
        bool has_usual_flags = !(registers[REG_EFL] & UNUSUAL_FLAGS);
        interpose_catch(m, info, context);
        stop_program(m, context, is_leaving);
        /* The mask is unchanged, so of all that the kernel would restore only the vectors matter.
         */
        if ((SIGNAL_BIT(signal) & MEMORY_FAULTS) && has_usual_flags &&
            vectors_load_frame(context->uc_mcontext.fpregs))
            gate_attend();
    } else if (signal == SIGSYS && info->si_code == FROM_SECCOMP) {
        registers[REG_RAX] = -ENOSYS; /* the program's filter has refused a call of barrow's own */
    } else if (signal_is_fault(info)) {
        leave_to_kernel(signal);
    } else if (m) {
        interpose_catch(m, info, context);
    }
}
