#include "shim/foreign/closure.h"

#include "shim/code/loader.h"
#include "shim/code/own_libraries.h"
#include "shim/foreign/bracket.h"
#include "shim/foreign/code_page.h"

#include <dlfcn.h>
#include <ffi.h>
#include <stdlib.h>

static struct {
    __typeof__(ffi_prep_cif) *prep_cif;
    __typeof__(ffi_prep_closure_loc) *prep_closure_loc;
    __typeof__(ffi_call) *call;
    ffi_type *types[VALUE_TYPES];
} ffi;

static const char type_symbols[VALUE_TYPES][28] = {
    [VALUE_VOID] = "ffi_type_void",
    [VALUE_WORD] = "ffi_type_uint64",
    [VALUE_FLOAT] = "ffi_type_float",
    [VALUE_DOUBLE] = "ffi_type_double",
    [VALUE_LONG_DOUBLE] = "ffi_type_longdouble",
    [VALUE_COMPLEX_FLOAT] = "ffi_type_complex_float",
    [VALUE_COMPLEX_DOUBLE] = "ffi_type_complex_double",
    [VALUE_COMPLEX_LONG_DOUBLE] = "ffi_type_complex_longdouble",
};

struct closure {
    void *const *real;
    int16_t sleepiness;
    ffi_cif cif;
    ffi_type *parameters[];
};

struct call {
    struct closure *closure;
    void *result, **arguments;
};

/* The ABI passes it as a structure of two words, aligned to 16. */
static ffi_type *int128_type(void) {
    static ffi_type *halves[3];
    static ffi_type type = {16, 16, FFI_TYPE_STRUCT, halves};
    halves[0] = halves[1] = ffi.types[VALUE_WORD];
    return &type;
}

const char *closures_start(void) {
    void *library = loader_open_own(BARROW_FFI_SONAME);
    if (!library || !(ffi.prep_cif = dlsym(library, "ffi_prep_cif")) ||
        !(ffi.prep_closure_loc = dlsym(library, "ffi_prep_closure_loc")) ||
        !(ffi.call = dlsym(library, "ffi_call")))
        return dlerror();
    for (int type = 0; type < VALUE_TYPES; type++) {
        ffi.types[type] = type == VALUE_INT128 ? int128_type() : dlsym(library, type_symbols[type]);
        if (!ffi.types[type]) return dlerror();
    }
    own_library_add(ffi.call); /* or wrapping memcpy would recurse */
    return NULL;
}

static void call_real(void *argument) {
    const struct call *call = argument;
    struct closure *closure = call->closure;
    ffi.call(&closure->cif, FFI_FN(*closure->real), call->result, call->arguments);
}

static void on_call(ffi_cif *cif, void *result, void **arguments, void *context) {
    (void)cif;
    struct closure *closure = context;
    bracket_run(call_real, &(struct call){closure, result, arguments}, &closure->sleepiness);
}

/* ffi_closure_alloc may return memory that is writable and executable, so it is not used. */
static void *make_entry(struct closure *closure) {
    void *page = code_page_open();
    if (!page) return NULL;
    if (ffi.prep_closure_loc(page, &closure->cif, on_call, closure, page) == FFI_OK)
        return code_page_seal(page) ? page : NULL;
    code_page_discard(page);
    return NULL;
}

void *closure_make(const struct signature *signature, void *const *real) {
    unsigned count = signature->parameter_count;
    struct closure *closure = calloc(1, sizeof *closure + count * sizeof(ffi_type *));
    if (!closure) return NULL;
    closure->real = real;
    for (unsigned i = 0; i < count; i++)
        closure->parameters[i] = ffi.types[signature->parameters[i]];
    ffi_status status = ffi.prep_cif(&closure->cif, FFI_DEFAULT_ABI, count,
                                     ffi.types[signature->result], closure->parameters);
    void *entry = status == FFI_OK ? make_entry(closure) : NULL;
    if (!entry) free(closure);
    return entry;
}
