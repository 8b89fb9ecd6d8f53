/* What a process that stays on kernel threads leaves for the barrow command to find. */
#include "barrow_layout.h"
#include "shim/load/load.h"

static volatile struct barrow_note note = {.magic = BARROW_NOTE_MAGIC, .release = BARROW_VERSION};

void note_reason(const char *reason) {
    for (size_t i = 0; reason[i] && i < sizeof note.reason - 1; i++) note.reason[i] = reason[i];
}
