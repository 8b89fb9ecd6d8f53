#include "shim/arch/x86_64/patch/site.h"

#include "interpose/arch/program.h"
#include "runtime/base/pool.h"
#include "shim/arch/patch.h"
#include "shim/arch/x86_64/patch/code_write.h"
#include "shim/arch/x86_64/patch/stub.h"
#include "shim/arch/x86_64/patch/stub_space.h"
#include "shim/code/address_map.h"

_Atomic bool patching_stopped;

static struct pool records;
static struct address_map by_pc, by_stub;
static struct address_map by_start; /* only sites whose jump has been written, or is about to be */

static enum site_code compare_window(const struct site *site) {
    const struct plan *plan = &site->plan;
    uint8_t now[LARGEST_WINDOW], jump[JUMP_SIZE];
    if (!copy_in(now, plan->start, plan->size)) return CODE_FOREIGN;
    if (!memcmp(now, plan->code, plan->size)) return CODE_ORIGINAL;
    if (!site->stub) return CODE_FOREIGN;
    /* The jump names the stub, so it is proof enough, whatever a debugger has put behind it. */
    stub_entry_jump(plan, site->stub, jump);
    return memcmp(now, jump, JUMP_SIZE) ? CODE_FOREIGN : CODE_PATCHED;
}

enum site_code site_code(const struct site *site) {
    for (;;) {
        uint32_t publications = site->publications;
        if (site->state == SITE_PUBLISHING) return CODE_PATCHED;
        enum site_code code = compare_window(site);
        if (site->state != SITE_PUBLISHING && site->publications == publications) return code;
    }
}

struct site *site_find(const struct module *module, uintptr_t pc) {
    struct site *site = address_map_get(&by_pc, pc);
    if (!site || site->fingerprint != module->fingerprint) return NULL;
    return site->plan.kind == PLAN_NONE || site_code(site) != CODE_FOREIGN ? site : NULL;
}

static bool same_plan(const struct plan *a, const struct plan *b) {
    return a->kind == b->kind && a->start == b->start && a->size == b->size &&
           !memcmp(a->code, b->code, a->size);
}

static uintptr_t make_stub(struct site *site) {
    uint8_t code[STUB_SIZE];
    uintptr_t stub = stub_space_take(site->plan.start);
    bool made = stub && stub_assemble(&site->plan, stub, code) &&
                code_write_fresh(stub, code, sizeof code) && address_map_put(&by_stub, stub, site);
    return made ? stub : 0;
}

struct site *site_add(const struct module *module, const struct plan *plan) {
    struct site *site = address_map_get(&by_pc, plan->pc);
    if (site && same_plan(&site->plan, plan)) {
        site->fingerprint = module->fingerprint;
        return site;
    }
    site = pool_take(&records, sizeof *site);
    if (!site) return NULL;
    site->plan = *plan;
    site->fingerprint = module->fingerprint;
    site->stub = plan->kind == PLAN_NONE ? 0 : make_stub(site);
    site->state = site->stub ? SITE_READY : SITE_REFUSED;
    return address_map_put(&by_pc, plan->pc, site) ? site : NULL;
}

static bool publish(struct site *site, const struct module *module) {
    const struct plan *plan = &site->plan;
    struct address_range pages =
        module_pages(module, (struct address_range){plan->start, JUMP_SIZE});
    uint8_t jump[JUMP_SIZE];
    stub_entry_jump(plan, site->stub, jump);
    site->state = SITE_PUBLISHING;
    bool written =
        address_map_put(&by_start, plan->start, site) && code_write_jump(pages, plan->start, jump);
    site->publications++;
    return written;
}

bool site_install(struct site *site, const struct module *module, const struct plan *plan) {
    bool installed =
        same_plan(&site->plan, plan) && site_code(site) == CODE_ORIGINAL && publish(site, module);
    site->state = installed ? SITE_INSTALLED : SITE_REFUSED;
    return installed;
}

bool sites_read_original(uint8_t *code, uintptr_t address, size_t size) {
    if (!copy_in(code, address, size)) return false;
    for (size_t i = 0; i + JUMP_SIZE <= size; i++) {
        if (code[i] != OPCODE_JUMP) continue;
        const struct site *site = address_map_get(&by_start, address + i);
        if (site && site_code(site) == CODE_PATCHED) memcpy(code + i, site->plan.code, JUMP_SIZE);
    }
    return true;
}

void patch_expect_code(uintptr_t address) {
    if (!patching_stopped) stub_space_prepare(address);
}

void patch_stop(void) { patching_stopped = true; }

bool patch_owns_breakpoint(uintptr_t address) {
    const struct site *site = address_map_get(&by_start, address);
    return site && site_code(site) != CODE_FOREIGN;
}

uintptr_t patch_program_pc(uintptr_t pc) {
    uintptr_t stub = pc / STUB_SIZE * STUB_SIZE;
    const struct site *site = address_map_get(&by_stub, stub);
    return site ? stub_program_pc(&site->plan, stub, pc) : pc;
}

uintptr_t patch_resume_pc(uintptr_t pc) {
    for (size_t past = 0; past < JUMP_SIZE - SYSCALL_SIZE; past++) {
        const struct site *site = address_map_get(&by_pc, pc - past);
        if (site && site->plan.kind == PLAN_AFTER && site->stub && site_code(site) != CODE_FOREIGN)
            return stub_resume(&site->plan, site->stub) + past;
    }
    /* A call that is restarted would trap, where the patch lies before it. */
    const struct site *site = address_map_get(&by_pc, pc + SYSCALL_SIZE);
    if (site && site->plan.kind != PLAN_AFTER && site->state == SITE_INSTALLED &&
        site_code(site) == CODE_PATCHED)
        return stub_call(&site->plan, site->stub);
    return pc;
}
