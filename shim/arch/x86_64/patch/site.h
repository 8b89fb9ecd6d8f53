/* What is known of each `syscall`. Readers take no lock, and writers hold code_guard.lock.
 *
 *   first trap --> READY --> PUBLISHING --> INSTALLED --library loaded anew--> PUBLISHING
 *         \----------\----------\---> REFUSED
 *
 * A READY site has a stub. From then on, whatever its state, no thread is sent to bytes that its
 * jump would cover, so the jump can be written at any later time.
 *
 * Nothing tells the patcher that a library has gone, so a record counts only while the code matches
 * it. Records are never freed. One whose library comes back unchanged is used again. */
#pragma once
#include "shim/arch/x86_64/patch/plan.h"
#include "shim/code/code.h"

enum site_state { SITE_READY, SITE_PUBLISHING, SITE_INSTALLED, SITE_REFUSED };

struct site {
    struct plan plan;
    _Atomic uint64_t fingerprint; /* of its module */
    uintptr_t stub;               /* or zero */
    _Atomic enum site_state state;
    _Atomic uint32_t publications; /* counts each as it ends */
};

/* No site is planned or patched once this is set, in a fork child either. */
extern _Atomic bool patching_stopped;

enum site_code { CODE_FOREIGN, CODE_ORIGINAL, CODE_PATCHED };

/* What the site's window holds now. A patch in the making counts as made. */
enum site_code site_code(const struct site *site);

/* The record of the `syscall` that ends at `pc`, if it still holds. */
struct site *site_find(const struct module *module, uintptr_t pc);

/* For a `syscall` that site_find does not know. Makes its stub too. NULL for want of memory. */
struct site *site_add(const struct module *module, const struct plan *plan);

/* `plan` is what the code calls for now, which is checked against the record. */
bool site_install(struct site *site, const struct module *module, const struct plan *plan);

/* Copies code as it was before any patch. */
bool sites_read_original(uint8_t *code, uintptr_t address, size_t size);
