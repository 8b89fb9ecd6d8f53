/* It ignores the locale, which is the program's. */
#include "shim/foreign/token.h"

#include <string.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_in_word(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
           c == '$' || (unsigned char)c >= 0x80;
}

static bool starts_with(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

/* Web pages and editors add the last two: a no-break space and a byte order mark. */
static size_t blank_length(const char *c) {
    static const char blanks[][4] = {" ",  "\t",   "\n",   "\r",       "\f",
                                     "\v", "\\\n", "\\\r", "\xc2\xa0", "\xef\xbb\xbf"};
    for (size_t i = 0; i < sizeof blanks / sizeof blanks[0]; i++)
        if (*c == blanks[i][0] && starts_with(c, blanks[i])) return strlen(blanks[i]);
    return 0;
}

static const char *end_of_line(const char *c) {
    for (; *c && *c != '\n'; c++)
        if (starts_with(c, "\\\n") || starts_with(c, "\\\r\n")) c = strchr(c, '\n');
    return c;
}

/* An unclosed comment is not skipped, so that it gives a complaint rather than hiding the rest. */
static const char *skip_blanks(const char *c) {
    for (const char *close;;) {
        size_t blank = blank_length(c);
        if (blank)
            c += blank;
        else if (*c == '#' || starts_with(c, "//"))
            c = end_of_line(c);
        else if (starts_with(c, "/*") && (close = strstr(c + 2, "*/")))
            c = close + 2;
        else
            return c;
    }
}

/* NULL if it is not closed on its line. */
static const char *end_of_string(const char *c) {
    for (c++; *c && *c != '"' && *c != '\n'; c++)
        if (*c == '\\' && c[1]) c++;
    return *c == '"' ? c + 1 : NULL;
}

struct token token_at(const char *cursor) {
    struct token token = {0};
    const char *start = skip_blanks(cursor), *end = start;
    if (!*start) {
        token.kind = TOKEN_END;
    } else if (is_in_word(*start)) {
        token.kind = is_digit(*start) ? TOKEN_NUMBER : TOKEN_WORD;
        while (is_in_word(*end) && !blank_length(end)) end++;
    } else if (*start == '"' && (end = end_of_string(start))) {
        token.kind = TOKEN_STRING;
    } else {
        token.kind = TOKEN_PUNCTUATION;
        end = start + (starts_with(start, "...") ? 3 : 1);
    }
    token.text = (struct excerpt){start, (size_t)(end - start)};
    return token;
}

bool token_is(struct token token, const char *choices) {
    while (*choices) {
        size_t length = strcspn(choices, " ");
        if (length == token.text.length && !memcmp(choices, token.text.start, length)) return true;
        choices += length + (choices[length] == ' ');
    }
    return false;
}
