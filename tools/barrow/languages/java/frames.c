/* A thread that leaves Java code records its last frame in an anchor, so one that waits is walked
 * exactly. One that is running may be anywhere, even halfway through making a frame, so a walk from
 * its registers is believed only if it reaches the call that started the thread. */
#include "languages/java/frames.h"

#include "languages/peek.h"

/* Words from the frame pointer of an interpreted frame. */
enum { SAVED_FP = 0, RETURN_ADDRESS = 1, CALLER_SP = -1, METHOD = -3, BYTECODE = -8 };

struct place {
    uint64_t pc, sp, fp;
};

struct walk {
    const struct java_layout *layout;
    const struct native_thread *native;
    struct java_frames *frames;
    uint64_t stack_end;
};

static uint64_t slot(const struct walk *walk, uint64_t base, int64_t index) {
    uint64_t word, address = base + 8 * (uint64_t)index;
    bool is_within = address >= walk->native->view->registers.rsp - 8 && address < walk->stack_end;
    return is_within && view_stack_word(walk->native->view, address, &word) ? word : 0;
}

static struct place anchored_at(const struct walk *walk, uint64_t anchor) {
    const struct java_layout *layout = walk->layout;
    struct place place = {peek64(anchor + layout->anchor_pc), peek64(anchor + layout->anchor_sp),
                          peek64(anchor + layout->anchor_fp)};
    if (place.sp && !place.pc) place.pc = slot(walk, place.sp, -1);
    return place;
}

static void add_call(struct java_frames *frames, const struct java_call *call) {
    if (!call->is_hidden && frames->count < LANGUAGE_MOST_FRAMES)
        frames->calls[frames->count++] = call;
}

static void add_calls(struct java_frames *frames, const struct java_code *code) {
    for (size_t i = 0; code && i < code->count; i++) add_call(frames, code->calls[i]);
}

/* Each of these adds the frame at a place and gives its caller's, which is zeros if that fails. */

static struct place leave_interpreted(const struct walk *walk, struct place place) {
    const struct barrow_registers *registers = &walk->native->view->registers;
    int64_t bytecode_slot = BYTECODE + (walk->layout->version == 8); /* 8 keeps no class */
    uint64_t method = slot(walk, place.fp, METHOD), bytecode = slot(walk, place.fp, bytecode_slot);
    /* The interpreter keeps its position in r13, and saves it only for a call. */
    if (place.pc == registers->rip && java_method_holds(walk->layout, method, registers->r13))
        bytecode = registers->r13;
    const struct java_call *call = java_interpreted_call(walk->layout, method, bytecode);
    if (!call || place.fp + 8 * (uint64_t)bytecode_slot < place.sp) return (struct place){0};
    add_call(walk->frames, call);
    return (struct place){slot(walk, place.fp, RETURN_ADDRESS), slot(walk, place.fp, CALLER_SP),
                          slot(walk, place.fp, SAVED_FP)};
}

static struct place leave_compiled(const struct walk *walk, struct place place) {
    const struct java_code *code = java_code_at(walk->layout, place.pc);
    if (code && code->is_deoptimized)
        code = java_code_at(walk->layout, slot(walk, place.sp + code->saved_pc, 0));
    if (!code || !code->frame_size) return (struct place){0};
    add_calls(walk->frames, code);
    uint64_t sp = place.sp + code->frame_size;
    return (struct place){slot(walk, sp, -1), sp, slot(walk, sp, -2)};
}

/* Native code called Java here, and saved the anchor of the Java code that had called it. */
static struct place leave_entry(const struct walk *walk, struct place place) {
    struct java_frames *frames = walk->frames;
    uint64_t wrapper = slot(walk, place.fp, (int64_t)walk->layout->entry_wrapper_slot);
    if (wrapper <= place.fp || wrapper >= walk->stack_end) return (struct place){0};
    struct place caller = anchored_at(walk, wrapper + walk->layout->wrapper_anchor);
    frames->whole = !caller.sp;
    if (frames->entry_count < COUNT_OF(frames->entries))
        frames->entries[frames->entry_count++] = (struct java_entry){frames->count, place.fp};
    return caller;
}

/* `inner` is code that the thread is in, but that has no frame yet; or NULL. */
static bool walk_from(const struct walk *walk, struct place place, const struct java_code *inner) {
    struct java_frames *frames = walk->frames;
    frames->count = frames->entry_count = 0;
    frames->whole = false;
    add_calls(frames, inner);
    for (size_t steps = 0; place.sp && modules_generated_code_at(walk->native->modules, place.pc);
         steps++) {
        if (frames->count == LANGUAGE_MOST_FRAMES || steps == 4 * LANGUAGE_MOST_FRAMES) return true;
        if (place.pc == peek64(walk->layout->entry_return))
            place = leave_entry(walk, place);
        else if (java_is_interpreter(walk->layout, place.pc))
            place = leave_interpreted(walk, place);
        else
            place = leave_compiled(walk, place);
    }
    return frames->whole;
}

/* Tries each word near the top of the stack as a return address, with the frame pointer either
 * still in its register or saved under that word. */
static bool search_from(const struct walk *walk, struct place top) {
    enum { SEARCHED_WORDS = 128 };
    const struct java_code *inner =
        java_is_interpreter(walk->layout, top.pc) ? NULL : java_code_at(walk->layout, top.pc);
    for (int i = 0; i < SEARCHED_WORDS; i++) {
        struct place caller = {slot(walk, top.sp, i), top.sp + 8 * (uint64_t)(i + 1),
                               slot(walk, top.sp, i - 1)};
        if (!modules_generated_code_at(walk->native->modules, caller.pc)) continue;
        if (walk_from(walk, (struct place){caller.pc, caller.sp, top.fp}, inner) ||
            walk_from(walk, caller, inner))
            return true;
    }
    return false;
}

static bool ends_in_java(const struct modules *modules, const struct trace *trace) {
    return trace->depth && modules_generated_code_at(modules, trace->addresses[trace->depth - 1]);
}

void java_frames_read(const struct java_layout *layout, uint64_t thread,
                      const struct native_thread *native, struct java_frames *frames) {
    enum { ANCHOR_SLACK = 256 };
    const struct walk walk = {layout, native, frames, peek64(thread + layout->thread_stack_base)};
    const struct barrow_registers *registers = &native->view->registers;
    const struct trace *trace = native->trace;
    struct place anchor = anchored_at(&walk, thread + layout->thread_anchor);
    struct place top = {registers->rip, registers->rsp, registers->rbp};
    if (!ends_in_java(native->modules, trace)) {
        /* Native code without unwind tables may have been called with no anchor. */
        if (!walk_from(&walk, anchor, NULL) && !anchor.sp && !trace->complete &&
            !search_from(&walk, top))
            frames->count = 0;
        return;
    }
    if (trace->depth > 1) {
        top.pc = trace->addresses[trace->depth - 1] + 1;
        top.sp += trace->heights[trace->depth - 1];
    }
    /* A running thread's anchor is of a later instant than its registers. */
    bool is_anchored = trace->depth > 1 && anchor.sp - top.sp < ANCHOR_SLACK;
    if ((is_anchored && walk_from(&walk, anchor, NULL)) || walk_from(&walk, top, NULL)) return;
    if (is_anchored || !search_from(&walk, top)) walk_from(&walk, is_anchored ? anchor : top, NULL);
}

static void add_native(struct frame_list *list, const struct modules *modules,
                       const struct trace *trace) {
    reader_add_native(list, modules, trace, 0, trace->depth - ends_in_java(modules, trace));
}

/* The stub that enters Java keeps a frame pointer, from which the unwinder can go on. */
static void add_native_callers(struct frame_list *list, const struct native_thread *native,
                               uint64_t fp) {
    static struct view view;
    struct barrow_registers registers = {.rsp = fp + 16};
    if (!view_stack_word(native->view, fp, &registers.rbp) ||
        !view_stack_word(native->view, fp + 8, &registers.rip))
        return;
    registers.rip--;
    view_begin(&view, native->modules, &registers, true);
    uint64_t skipped = registers.rsp - native->view->registers.rsp;
    if (skipped < native->view->copy_size) {
        view.copy = native->view->copy + skipped;
        view.copy_size = native->view->copy_size - skipped;
    }
    add_native(list, native->modules, unwind(&view));
}

const struct stack *java_frames_weave(const struct java_frames *frames,
                                      const struct native_thread *native) {
    struct frame_list list = {0};
    add_native(&list, native->modules, native->trace);
    for (size_t i = 0, entry = 0; i < frames->count; i++) {
        *APPEND(list.frames, list.count) = frames->calls[i]->shown;
        for (; entry < frames->entry_count && frames->entries[entry].after <= i + 1; entry++)
            add_native_callers(&list, native, frames->entries[entry].fp);
    }
    if (!frames->whole) *APPEND(list.frames, list.count) = frame_note("<more frames>");
    return stack_kept(&list);
}
