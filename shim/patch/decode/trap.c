/* What the patcher does at wake-up and at a trap. This is ordinary code, since the kernel has saved
 * the vector registers; but a trap may have interrupted malloc or the loader. */
#include "shim/patch/patch.h"

#include "runtime/m.h"
#include "shim/patch/code_write.h"
#include "shim/patch/decode/instruction.h"
#include "shim/patch/decode/loader.h"
#include "shim/patch/decode/planner.h"
#include "shim/patch/site.h"
#include "shim/patch/stub.h"

const char *patch_start(void) {
    loader_learn();
    const char *refusal = code_write_start();
    return refusal ? refusal : instruction_start();
}

static void remember(const struct plan *plan, void *module) { site_add(module, plan); }

static struct site *find_or_plan(struct module *module, uintptr_t pc) {
    struct site *site = site_find(module, pc);
    if (site || patching_stopped) return site;
    planner_run(module, pc, remember, module);
    site = site_add(module, &(struct plan){.kind = PLAN_NONE, .pc = pc});
    /* This thread will resume at `pc`, and no record would keep a later patch from covering it. */
    if (!site) patch_stop();
    return site;
}

/* An installed site has its original code again if its library has been loaded anew. */
static bool wants_jump(const struct site *site) {
    enum site_state state = site->state;
    return state == SITE_READY || (state == SITE_INSTALLED && site_code(site) == CODE_ORIGINAL);
}

static struct site *advance(struct module *module, uintptr_t pc) {
    lock(&code_guard.lock);
    struct site *site = find_or_plan(module, pc);
    if (site && !patching_stopped) {
        if (site->state == SITE_PLANNED) site_make_stub(site);
        if (wants_jump(site) && !code_guard.sharers && site_install(site, module))
            COUNT_EVENT(m_self(), PATCHED);
    }
    unlock(&code_guard.lock);
    return site;
}

uintptr_t patch_site(uintptr_t pc) {
    struct module module;
    if (!loader_find_module(pc - SYSCALL_SIZE, &module)) return pc;
    struct site *site = site_find(&module, pc);
    if (!site || site->state == SITE_PLANNED || wants_jump(site)) site = advance(&module, pc);
    if (!site || site->plan.kind != PLAN_AFTER || !site->stub) return pc;
    return stub_resume(&site->plan, site->stub);
}
