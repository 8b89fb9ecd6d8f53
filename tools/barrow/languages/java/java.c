#include "languages/java/java.h"

#include "base/text.h"
#include "languages/java/objects.h"
#include "languages/java/waits.h"
#include "languages/peek.h"

#include <string.h>

/* The machine is FOLDER/server/libjvm.so, and the rest of the JDK's libraries are in that folder.
 */
static void mark_runtime(struct modules *modules, const struct module *machine) {
    size_t folder = strlen(machine->path);
    for (int slashes = 0; folder > 0 && slashes < 2;) slashes += machine->path[--folder] == '/';
    for (struct module *module = modules->all; module < modules->all + modules->count; module++)
        module->is_runtime |= !strncmp(module->path, machine->path, folder + 1) ||
                              !strcmp(module->name, "java") ||
                              text_starts_with(module->name, "libjli.so");
}

struct java *java_open(struct modules *modules) {
    struct module *machine = NULL;
    for (size_t i = 0; i < modules->count && !machine; i++)
        if (text_starts_with(modules->all[i].name, "libjvm.so"))
            machine = module_at(modules, modules->all[i].start);
    if (!machine || module_is_off_limits(machine)) return NULL;
    struct java *java = allocate(1, sizeof *java);
    const char *problem = java_layout_read(modules, machine, &java->layout);
    if (problem) {
        reader_refuse("Java", problem);
        return NULL;
    }
    mark_runtime(modules, machine);
    modules->generated = java_code_range(&java->layout);
    return java;
}

static bool is_all_runtime(const struct stack *stack) {
    bool has_runtime = false;
    for (size_t i = 0; i < stack->depth; i++) {
        if (!stack->frames[i]->system) return false;
        has_runtime |= stack->frames[i]->in_runtime;
    }
    return has_runtime;
}

/* Such as the Reference Handler, the Finalizer and the Common-Cleaner, while they are idle. */
static bool tends_references(const struct java_frames *frames) {
    bool tends = false;
    for (size_t i = 0; i < frames->count; i++) {
        const struct frame *frame = frames->calls[i]->shown;
        if (!frame->system) return false;
        tends |= text_starts_with(frame->function, "java.lang.ref.") ||
                 text_starts_with(frame->function, "java.lang.VirtualThread.unblockVirtualThreads");
    }
    return tends;
}

const struct stack *java_read_thread(struct java *java, const struct native_thread *native,
                                     struct language_thread *thread) {
    static struct java_frames frames;
    const struct java_layout *layout = &java->layout;
    uint64_t found = java_thread_by_tid(java, native->own_tid);
    frames.count = 0;
    if (found) {
        const char *name = java_string(
            layout, java_object_field(layout, java_thread_object(layout, found), "name"));
        thread->language = "Java";
        thread->name = *name ? name : NULL;
        java_frames_read(layout, found, native, &frames);
    }
    if (frames.count == 0) {
        thread->is_housekeeper = is_all_runtime(symbols_of_trace(native->modules, native->trace));
        return NULL;
    }
    thread->is_housekeeper = tends_references(&frames);
    thread->wait = java_wait_of(java, found, &frames, native);
    return java_frames_weave(&frames, native);
}
