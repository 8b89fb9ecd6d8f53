/* What happens when the library is loaded: the optional parts start, if they were asked for. */
#include "shim/code/loader.h"
#include "shim/foreign/foreign.h"
#include "shim/load/glibc.h"
#include "shim/load/load.h"
#include "shim/yield/yield.h"

__attribute__((constructor)) static void at_load(void) {
    const struct settings *settings = state_settings();
    if (settings_exclude_program() || glibc_find_obstacle()) return;
    if (settings->foreign || settings->coroutines_yield) loader_learn();
    if (settings->foreign) {
        wake_hooks.complain_of_foreign = foreign_complain;
        wake_hooks.resume_foreign = foreign_resume;
        foreign_start(settings->foreign);
    }
    if (!settings->coroutines_yield) return;
    if (glibc_jumps_are_readable())
        coroutines_start();
    else
        say("BARROW_COROUTINES=yield cannot read this glibc's jmp_buf; coroutines will block");
}
