/* barrow's lines, from ordinary code. */
#include "runtime/base/log.h"
#include "shim/load/load.h"
#include "shim/load/request.h"

#include <string.h>

static bool log_is_refused;

static void complain_of_log(long error) {
    log_is_refused = true;
    say("BARROW_LOG=%s cannot be opened: %s; using stderr", state_settings()->log,
        strerror((int)-error));
}

void say_open_log(void) {
    const char *path = log_is_refused ? NULL : state_settings()->log;
    long error = path ? log_open(path) : 0;
    if (error) complain_of_log(error);
}

void say(const char *format, ...) {
    char buffer[LONGEST_LOG_LINE];
    va_list arguments;
    va_start(arguments, format);
    struct text line = log_compose(buffer, format, arguments);
    va_end(arguments);
    if (state_is_active()) {
        request(REQUEST_LOG, (long)line.length, buffer);
        return;
    }
    /* Unless it is active, barrow keeps no descriptor: it could not hide one from the program. */
    const char *path = log_is_refused ? NULL : state_settings()->log;
    long error = log_text_to(path, &line);
    if (!error) return;
    complain_of_log(error);
    log_text_to(NULL, &line);
}
