/* What the patcher does at wake-up and at a trap. This is ordinary code, since the kernel has saved
 * the vector registers; but a trap may have interrupted malloc or the loader. */
#include "shim/arch/patch.h"

#include "runtime/core/m.h"
#include "shim/arch/x86_64/decode/instruction.h"
#include "shim/arch/x86_64/decode/planner.h"
#include "shim/arch/x86_64/patch/code_write.h"
#include "shim/arch/x86_64/patch/site.h"
#include "shim/arch/x86_64/patch/stub.h"
#include "shim/code/loader.h"

const char *patch_load_decoder(void) { return instruction_start(); }

const char *patch_start(void) {
    loader_learn();
    return code_write_start() ?: patch_load_decoder();
}

/* An installed site has its original code again if its library has been loaded anew. */
static bool lacks_jump(const struct site *site) {
    enum site_state state = site->state;
    return state == SITE_READY || (state == SITE_INSTALLED && site_code(site) == CODE_ORIGINAL);
}

static struct site *record_and_install(const struct module *module, uintptr_t pc) {
    struct site *site = site_find(module, pc);
    if (patching_stopped || (site && (code_guard.sharers || !lacks_jump(site)))) return site;

    /* A record proves only its own bytes, and the code around them may be another library's. */
    struct plan plan = plan_site(module, pc);
    if (!site) site = site_add(module, &plan);
    if (!site) {
        /* This thread will resume at `pc`, and no record keeps a later patch from covering it. */
        patch_stop();
        return NULL;
    }
    if (!code_guard.sharers && lacks_jump(site) && site_install(site, module, &plan))
        COUNT_EVENT(m_self(), PATCHED);
    return site;
}

uintptr_t patch_site(uintptr_t pc) {
    struct module module;
    if (!loader_find_module(pc - SYSCALL_SIZE, &module)) return pc;
    struct site *site = site_find(&module, pc);
    if (!site || lacks_jump(site)) {
        lock(&code_guard.lock);
        site = record_and_install(&module, pc);
        unlock(&code_guard.lock);
    }
    if (!site || site->plan.kind != PLAN_AFTER || !site->stub) return pc;
    return stub_resume(&site->plan, site->stub);
}
