/* Stands for a program's own libffi or Zydis, of a version that barrow could not use. With PROGRAM
 * defined, it is a program that opens those libraries after barrow has opened its own. */
#ifdef PROGRAM
#include "check.h"
#include <dlfcn.h>

int main(int argc, char **argv) {
    MUST(chdir("/usr/bin"));
    become_threaded();
    CHECK(getppid() > 0);
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        CHECK(library && dlsym(library, "is_the_programs"));
    }
    return passed();
}
#else
#include <stdlib.h>

const char is_the_programs, zydis_decoder_tree_root[64];

void ffi_prep_cif(void) { abort(); }
void ffi_call(void) { abort(); }
void ZydisDecoderInit(void) { abort(); }
void ZydisDecoderTreeGetChildNode(void) { abort(); }
#endif
