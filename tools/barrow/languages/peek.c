#include "languages/peek.h"

#include "base/text.h"

#include <string.h>

enum { PAGE = 4096, CACHED_PAGES = 251 };

static const struct modules *target;
static uint64_t generation;
static struct page {
    uint64_t start, generation;
    bool readable;
    char bytes[PAGE];
} pages[CACHED_PAGES];

void peek_begin(const struct modules *modules) {
    target = modules;
    generation++;
}

static const struct page *page_at(uint64_t start) {
    const struct memory *memory = &target->process->memory;
    struct page *page = &pages[start / PAGE % CACHED_PAGES];
    if (page->start != start || page->generation != generation) {
        page->start = start;
        page->generation = generation;
        page->readable = start && memory->read(memory, start, page->bytes, PAGE);
    }
    return page;
}

bool peek_bytes(uint64_t address, void *buffer, size_t size) {
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % PAGE;
        size_t part = size - done < PAGE - offset ? size - done : PAGE - offset;
        const struct page *page = page_at(address + done - offset);
        if (!page->readable) {
            memset(buffer, 0, size);
            return false;
        }
        memcpy((char *)buffer + done, page->bytes + offset, part);
        done += part;
    }
    return true;
}

static uint64_t peek_number(uint64_t address, size_t size) {
    uint64_t number = 0;
    peek_bytes(address, &number, size);
    return number;
}

uint8_t peek8(uint64_t address) { return (uint8_t)peek_number(address, 1); }
uint16_t peek16(uint64_t address) { return (uint16_t)peek_number(address, 2); }
uint32_t peek32(uint64_t address) { return (uint32_t)peek_number(address, 4); }
uint64_t peek64(uint64_t address) { return peek_number(address, 8); }

bool peek_may_be_pointer(uint64_t word) {
    return word >= PAGE && word >> 56 == 0 && word % 8 == 0 && !modules_could_hang_at(target, word);
}

const char *peek_c_string(uint64_t address) {
    char text[PEEK_LONGEST_TEXT + 1];
    size_t length = 0;
    while (length < PEEK_LONGEST_TEXT && (text[length] = (char)peek8(address + length))) length++;
    text[length] = '\0';
    return text_clean(text);
}

/* A zero is written in two bytes, as Java does, which cleaning then shows as an escape. */
static char *put_utf8(char *end, uint32_t point) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = point >= 0x10000 ? 3 : point >= 0x800 ? 2 : point >= 0x80 || point == 0;
    *end++ = (char)(leads[more] | point >> 6 * more);
    while (more--) *end++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return end;
}

const char *peek_characters(uint64_t address, uint64_t count, unsigned width) {
    enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATES = 0x400 };
    char text[4 * PEEK_LONGEST_TEXT + 1], *end = text;
    if (width > sizeof(uint32_t) || !peek_bytes(address, text, width)) count = 0;
    for (uint64_t i = 0; i < count && i < PEEK_LONGEST_TEXT; i++) {
        uint32_t point = (uint32_t)peek_number(address + i * width, width);
        if (width == 2 && point - HIGH_SURROGATE < SURROGATES && i + 1 < count) {
            uint32_t low = (uint32_t)peek16(address + (i + 1) * width) - LOW_SURROGATE;
            if (low < SURROGATES) {
                point = 0x10000 + (point - HIGH_SURROGATE) * SURROGATES + low;
                i++;
            }
        }
        end = put_utf8(end, point);
    }
    *end = '\0';
    return text_clean(text);
}
