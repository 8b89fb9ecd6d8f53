/* Protocol buffers let fields come in any order, so each string and location is written when it is
 * first needed. */
#include "formats/pprof.h"

#include "documents/fields.h"
#include "report/describe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zlib.h>

/* Field numbers, by message. */
enum { SAMPLE_TYPE = 1, SAMPLE = 2, MAPPING = 3, LOCATION = 4, FUNCTION = 5, STRING = 6, TIME = 9 };
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };
enum { ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINES = 10 };
enum { LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4 };
enum { ONLY_MAPPING = 1 };

struct message {
    uint8_t *bytes;
    size_t size;
};

struct profile {
    struct message message;
    struct map strings, locations; /* to their position, counted from 1 */
};

static void add_varint(struct message *message, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        *APPEND(message->bytes, message->size) = (uint8_t)(number | 0x80);
    *APPEND(message->bytes, message->size) = (uint8_t)number;
}

static void add_number(struct message *message, unsigned field, uint64_t number) {
    add_varint(message, field << 3);
    add_varint(message, number);
}

static void add_bytes(struct message *message, unsigned field, const uint8_t *bytes, size_t size) {
    add_varint(message, field << 3 | 2);
    add_varint(message, size);
    for (size_t i = 0; i < size; i++) *APPEND(message->bytes, message->size) = bytes[i];
}

static void add_message(struct message *message, unsigned field, struct message *inner) {
    add_bytes(message, field, inner->bytes, inner->size);
    free(inner->bytes);
}

static uint64_t string_index(struct profile *profile, const char *text) {
    struct map_entry *entry = map_insert(&profile->strings, text, strlen(text));
    if (!entry->value) {
        entry->value = (void *)profile->strings.count;
        add_bytes(&profile->message, STRING, (const uint8_t *)text, strlen(text));
    }
    return (uintptr_t)entry->value - 1;
}

/* Frames with the same `identity` are one location. */
static uint64_t location_id(struct profile *profile, const void *identity,
                            const struct frame *frame) {
    struct map_entry *entry =
        map_insert(&profile->locations, &(uintptr_t){PART(identity)}, sizeof(uintptr_t));
    if (entry->value) return (uintptr_t)entry->value;
    uint64_t id = profile->locations.count;
    entry->value = (void *)id;
    struct message function = {0}, line = {0}, location = {0};
    add_number(&function, ID, id);
    add_number(&function, FUNCTION_NAME, string_index(profile, frame->function));
    add_number(&function, FUNCTION_FILE, string_index(profile, frame->file ?: ""));
    add_message(&profile->message, FUNCTION, &function);
    add_number(&line, LINE_FUNCTION, id);
    add_number(&line, LINE_NUMBER, (uint64_t)frame->line);
    add_number(&location, ID, id);
    add_number(&location, LOCATION_MAPPING, ONLY_MAPPING);
    add_message(&location, LOCATION_LINE, &line);
    add_message(&profile->message, LOCATION, &location);
    return id;
}

static void add_label(struct profile *profile, struct message *sample, const char *key,
                      const char *text) {
    struct message label = {0};
    if (!*text) return;
    add_number(&label, LABEL_KEY, string_index(profile, key));
    add_number(&label, LABEL_TEXT, string_index(profile, text));
    add_message(sample, SAMPLE_LABEL, &label);
}

static void end_sample(struct profile *profile, struct message *sample, size_t count,
                       const char *wait, const char *name, const char *created_by) {
    add_number(sample, SAMPLE_VALUE, count);
    add_label(profile, sample, "wait", wait);
    add_label(profile, sample, "name", name);
    add_label(profile, sample, "created_by", created_by);
    add_message(&profile->message, SAMPLE, sample);
}

static struct profile begin_profile(const char *program, int64_t time) {
    struct profile profile = {0};
    struct message type = {0}, mapping = {0};
    string_index(&profile, ""); /* must be the first */
    add_number(&type, TYPE_NAME, string_index(&profile, "threads"));
    add_number(&type, TYPE_UNIT, string_index(&profile, "count"));
    add_message(&profile.message, SAMPLE_TYPE, &type);
    /* Its flags tell pprof that the symbols are all here, so that it looks for no program. */
    add_number(&mapping, ID, ONLY_MAPPING);
    add_number(&mapping, MAPPING_FILE, string_index(&profile, program));
    for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINES; flag++)
        add_number(&mapping, flag, true);
    add_message(&profile.message, MAPPING, &mapping);
    add_number(&profile.message, TIME, (uint64_t)time);
    return profile;
}

static void save_profile(const char *path, const struct profile *profile) {
    gzFile file = gzopen(path, "wbe");
    if (!file || !gzfwrite(profile->message.bytes, profile->message.size, 1, file) ||
        gzclose(file) != Z_OK)
        fail("cannot write %s: %s; choose another file", path, strerror(errno));
}

void pprof_write(const char *path, const struct snapshot *snapshot, const struct groups *groups) {
    struct profile profile = begin_profile(snapshot->process.name, time(NULL) * SECOND);
    for (const struct group *group = groups->all; group < groups->all + groups->count; group++) {
        const struct thread *thread = group->example;
        struct message sample = {0};
        for (size_t i = 0; i < thread->stack->depth; i++) {
            const struct frame *frame = thread->stack->frames[i];
            add_number(&sample, SAMPLE_LOCATION, location_id(&profile, frame, frame));
        }
        end_sample(&profile, &sample, group->count, thread->wait,
                   group->names_differ ? "" : thread->name,
                   describe_stack(thread->created_by, SIZE_MAX));
    }
    save_profile(path, &profile);
}

void pprof_write_saved(const char *path, json_object *dump, int64_t time) {
    struct profile profile = begin_profile(field_text(dump, "name"), time);
    for (size_t i = 0; i < field_length(dump, "groups"); i++) {
        json_object *group = field_item(dump, "groups", i);
        struct message sample = {0};
        for (size_t j = 0; j < field_length(group, "functions"); j++) {
            struct frame frame = {.function = field_item_text(group, "functions", j)};
            add_number(&sample, SAMPLE_LOCATION, location_id(&profile, frame.function, &frame));
        }
        end_sample(&profile, &sample, field_count(group, "count"), field_text(group, "wait"),
                   field_length(group, "names") > 1 ? "" : field_text(group, "name"),
                   field_text(group, "created_by"));
    }
    save_profile(path, &profile);
}
