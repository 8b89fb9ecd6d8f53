/* Reads C function declarations, as people paste them from a header, as far as a call needs: which
 * registers the values travel in. It allocates nothing and touches no global state. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Integers and pointers are passed on as whole registers, so that neither a width nor an enum's
 * size has to be right. */
enum value_type {
    VALUE_VOID,
    VALUE_WORD,
    VALUE_INT128,
    VALUE_FLOAT,
    VALUE_DOUBLE,
    VALUE_LONG_DOUBLE,
    VALUE_COMPLEX_FLOAT,
    VALUE_COMPLEX_DOUBLE,
    VALUE_COMPLEX_LONG_DOUBLE,
    VALUE_TYPES,
};

/* Part of the text that was parsed. */
struct excerpt {
    const char *start;
    size_t length;
};

enum { SIGNATURE_MAX_PARAMETERS = 127 }; /* what C promises */

struct signature {
    struct excerpt text;    /* the declaration, without its semicolon */
    const char *problem;    /* NULL if it is good; otherwise only `culprit` follows */
    struct excerpt culprit; /* what the problem is about; may be empty */
    struct excerpt name;    /* of the symbol */
    uint8_t result, parameters[SIGNATURE_MAX_PARAMETERS]; /* enum value_type */
    unsigned parameter_count;
};

enum { SIGNATURE_MAX_TYPEDEFS = 64 };

/* Starts as {text}. The typedefs that the text has made so far are the parser's own. */
struct signature_list {
    const char *rest;
    unsigned typedef_count;
    struct signature_typedef {
        struct excerpt name;
        uint8_t type;
    } typedefs[SIGNATURE_MAX_TYPEDEFS];
};

/* Takes the next declaration, good or bad, and is false at the end of the list. */
bool signature_next(struct signature_list *list, struct signature *signature);
