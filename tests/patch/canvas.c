#include "tests/patch/canvas.h"

#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGEST_FILE = 256 << 10, OPCODE_RETURN = 0xc3 };

static uint8_t image[LARGEST_FILE], *slots_in_image;
static size_t image_size;
static ptrdiff_t slots_to_word;

static void open_library(struct canvas *canvas, const char *path) {
    canvas->library = dlopen(path, RTLD_NOW);
    assert_non_null(canvas->library);
    canvas->slots = dlsym(canvas->library, "canvas_slots");
    canvas->word = dlsym(canvas->library, "canvas_word");
}

static void read_blank(void) {
    static struct canvas blank;
    if (image_size) return;
    FILE *file = fopen(CANVAS_LIBRARY, "r");
    assert_non_null(file);
    image_size = fread(image, 1, sizeof image, file);
    assert_true(feof(file));
    fclose(file);

    open_library(&blank, CANVAS_LIBRARY);
    slots_to_word = (uint8_t *)blank.word - blank.slots;
    slots_in_image = memmem(image, image_size, blank.slots, sizeof blank.code);
    assert_non_null(slots_in_image);
    canvas_unload(&blank);
}

void canvas_clear(struct canvas *canvas) {
    memset(canvas->code, OPCODE_RETURN, sizeof canvas->code);
}

int32_t canvas_distance_to_word(size_t slot) {
    read_blank();
    return (int32_t)(slots_to_word - slot * CANVAS_SLOT_SIZE);
}

void canvas_load(struct canvas *canvas) {
    read_blank();
    memcpy(slots_in_image, canvas->code, sizeof canvas->code);
    char path[] = CANVAS_LIBRARY ".XXXXXX"; /* /tmp might not allow execution */
    int fd = mkstemp(path);
    assert_int_equal(write(fd, image, image_size), image_size);
    close(fd);
    open_library(canvas, path);
    unlink(path);
}

void canvas_unload(struct canvas *canvas) { assert_int_equal(dlclose(canvas->library), 0); }
