/* Rebinding has two steps.
 *
 *   1. The definition's entry in its object's symbol table gets the replacement's address. Whatever
 *      the loader looks up from then on finds that: lazy binding, new objects in any scope, dlsym.
 *   2. Slots that the loader has filled already are rewritten.
 *
 * Each change is one word, so other threads see the old function or the new. An ifunc therefore
 * stays an ifunc, and gets a resolver that returns the replacement.
 *
 * A name may be rebound again: the later replacement's real function is the earlier replacement.
 * objects_hold guards all the lists here. */
#include "shim/foreign/rebind.h"

#include "shim/arch/loader_watch.h"
#include "shim/code/own_libraries.h"
#include "shim/foreign/code_page.h"
#include "shim/foreign/object.h"
#include "shim/load/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* One definition under one rule. It outlasts dlclose, since a thread may still be returning through
 * the replacement, and serves again if the object comes back at the same address. */
struct binding {
    struct binding *next;
    uintptr_t original, published; /* the symbol's address before and after; 0 if left alone */
    bool is_ifunc, is_default;
    void *real, *replacement;
};

struct rule {
    struct rule *next; /* in the order of their making */
    const char *name;
    rebind_wrapper *wrap;
    void *context;
    bool every_definition, replaced_any;
    struct binding *bindings; /* in the order of their making */
};

static struct rule *rules;
static bool slots_are_stale;

static bool is_spared(const struct object *object) {
    for (size_t i = 0; own_library(i); i++)
        if (object_holds(object, own_library(i))) return true;
    return false;
}

/* Step 1: definitions */

static void *resolve(struct binding *binding) {
    void *(*resolver)(void) = (void *(*)(void))binding->original;
    __atomic_store_n(&binding->real, resolver(), __ATOMIC_SEQ_CST);
    return binding->replacement;
}

static void *make_resolver(struct binding *binding) {
    struct __attribute__((packed)) {
        uint8_t move_to_rdi[2];
        struct binding *binding;
        uint8_t move_to_rax[2];
        void *(*function)(struct binding *);
        uint8_t jump_to_rax[2];
    } code = {{0x48, 0xbf}, binding, {0x48, 0xb8}, resolve, {0xff, 0xe0}};
    void *page = code_page_open();
    if (!page) return NULL;
    memcpy(page, &code, sizeof code);
    return code_page_seal(page) ? page : NULL;
}

static struct binding *binding_for(struct rule *rule, const struct object *object,
                                   const Elf64_Sym *symbol) {
    uintptr_t original = object->base + symbol->st_value;
    bool is_ifunc = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
    struct binding **link = &rule->bindings;
    while (*link && ((*link)->original != original || (*link)->is_ifunc != is_ifunc))
        link = &(*link)->next;
    bool is_new = !*link;
    if (is_new && !(*link = calloc(1, sizeof **link))) return NULL;

    struct binding *binding = *link;
    binding->original = original;
    binding->is_ifunc = is_ifunc;
    binding->is_default |= object_is_default_version(object, symbol);
    if (!is_ifunc)
        binding->real = (void *)original;
    else if (object_is_relocated(object))
        resolve(binding);
    if (is_new && (binding->replacement = rule->wrap(&binding->real, rule->context)))
        binding->published = (uintptr_t)(is_ifunc ? make_resolver(binding) : binding->replacement);
    return binding;
}

/* Whether this rule, or a later one for its name, has put that address in a symbol table. */
static bool is_published_since(const struct rule *rule, uintptr_t address) {
    for (const struct rule *later = rule; later; later = later->next)
        for (const struct binding *binding = later->bindings; binding; binding = binding->next)
            if (binding->published == address && !strcmp(later->name, rule->name)) return true;
    return false;
}

static void replace_definition(struct rule *rule, const struct object *object, Elf64_Sym *symbol) {
    if (is_published_since(rule, object->base + symbol->st_value)) return;
    struct binding *binding = binding_for(rule, object, symbol);
    if (!binding || !binding->published) return;
    if (object_replace_word(object, &symbol->st_value, symbol->st_value,
                            binding->published - object->base)) {
        rule->replaced_any = slots_are_stale = true;
    } else {
        say("cannot redirect calls of %s: its library's symbols are write-protected", rule->name);
        binding->published = 0;
    }
}

static bool replace_every_definition(const struct object *object, void *argument) {
    struct rule *rule = argument;
    if (object_holds(object, own_library(0))) return true;
    for (Elf64_Sym *symbol = NULL; (symbol = object_next_function(object, rule->name, symbol));)
        replace_definition(rule, object, symbol);
    return true;
}

/* Older versions that are the same code go with it. So do those in an earlier object that has no
 * default version: before glibc 2.34, programs are bound to libpthread's longjmp. */
static bool replace_first_definition(const struct object *object, void *argument) {
    struct rule *rule = argument;
    if (!object_is_relocated(object)) return true;
    Elf64_Sym *symbol = object_next_function(object, rule->name, NULL);
    while (symbol && !object_is_default_version(object, symbol))
        symbol = object_next_function(object, rule->name, symbol);
    bool is_default = symbol;
    if (!symbol && !(symbol = object_next_function(object, rule->name, NULL))) return true;
    Elf64_Addr value = symbol->st_value;
    for (symbol = NULL; (symbol = object_next_function(object, rule->name, symbol));)
        if (symbol->st_value == value) replace_definition(rule, object, symbol);
    return !is_default;
}

/* Step 2: slots */

static uintptr_t replaced_target(const char *name, uintptr_t target) {
    for (const struct rule *rule = rules; rule; rule = rule->next)
        for (const struct binding *binding = rule->bindings; binding; binding = binding->next)
            if (binding->published && binding->real && target == (uintptr_t)binding->real &&
                !strcmp(rule->name, name))
                target = (uintptr_t)binding->replacement;
    return target;
}

/* A slot that holds no real function holds a replacement, or leads to one: through lazy binding, or
 * through the PLT entry that stands for the function in an executable of fixed address. The name's
 * first rule knows the real functions. */
static uintptr_t real_target(const char *name, uintptr_t target) {
    const struct rule *rule = rules;
    while (rule && !(rule->replaced_any && !strcmp(rule->name, name))) rule = rule->next;
    if (!rule) return target;
    void *first = NULL;
    for (const struct binding *binding = rule->bindings; binding; binding = binding->next) {
        if (!binding->real) continue;
        if (target == (uintptr_t)binding->real || target == (uintptr_t)binding->replacement)
            return (uintptr_t)binding->real;
        if (!first && binding->is_default) first = binding->real;
    }
    return first ? (uintptr_t)first : target;
}

static bool rewrite_slots(const struct object *object, void *unused) {
    (void)unused;
    if (!object_is_relocated(object)) return true;
    bool spared = is_spared(object);
    for (int table = 0; table < 2; table++) {
        for (size_t i = 0; i < object->relocation_count[table]; i++) {
            const Elf64_Rela *relocation = &object->relocations[table][i];
            const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
            uintptr_t *slot = object_slot(object, relocation);
            if (!slot || (spared && symbol->st_shndx != SHN_UNDEF)) continue;
            const char *name = object->strings + symbol->st_name;
            uintptr_t old = __atomic_load_n(slot, __ATOMIC_RELAXED);
            uintptr_t target = spared ? real_target(name, old) : replaced_target(name, old);
            if (target != old) object_replace_word(object, slot, old, target);
        }
    }
    return true;
}

static void rewrite_all_slots(void *unused) {
    objects_visit(rewrite_slots, unused);
    slots_are_stale = false;
}

/* What others call */

static void add_rule(void *argument) {
    struct rule *rule = argument, **link = &rules;
    while (*link) link = &(*link)->next;
    *link = rule;
    objects_visit(rule->every_definition ? replace_every_definition : replace_first_definition,
                  rule);
}

static const struct rule *apply(struct rule wanted) {
    struct rule *rule = malloc(sizeof *rule);
    if (!rule) return NULL;
    *rule = wanted;
    objects_hold(add_rule, rule);
    /* A dlopen that is under way may have looked the old address up. */
    objects_await_loader();
    objects_hold(rewrite_all_slots, NULL);
    return rule;
}

struct fixed_replacement {
    void *replacement, **real;
};

static void *wrap_with_fixed(void *const *real, void *context) {
    const struct fixed_replacement *fixed = context;
    *fixed->real = *real;
    return fixed->replacement;
}

bool rebind(const char *name, void *replacement, void **real) {
    struct fixed_replacement fixed = {replacement, real};
    const struct rule *rule =
        apply((struct rule){.name = name, .wrap = wrap_with_fixed, .context = &fixed});
    return rule && rule->replaced_any;
}

bool rebind_each(const char *name, rebind_wrapper *wrap, void *context) {
    return apply(
        (struct rule){.name = name, .wrap = wrap, .context = context, .every_definition = true});
}

static void cover_new_objects(void *unused) {
    for (struct rule *rule = rules; rule; rule = rule->next)
        if (rule->every_definition) objects_visit(replace_every_definition, rule);
    if (slots_are_stale) rewrite_all_slots(unused);
}

static void on_loader_change(void) {
    int saved = errno;
    objects_hold(cover_new_objects, NULL);
    errno = saved;
}

bool rebind_follow_loader(void) { return loader_watch(on_loader_change); }
