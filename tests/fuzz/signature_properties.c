/* signature_properties [SEED]: writes random declarations whose meaning it knows. However they are
 * spelled, and whatever mistake stands before them, the parser must find that meaning. */
#include "signature_shape.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ANY_OF(...) any_of((const char *[]){__VA_ARGS__}, COUNT(((const char *[]){__VA_ARGS__})))

enum { ROUNDS = 3000 };

static const struct base_type {
    char letter; /* '?' if it can only be pointed to */
    const char *words[4];
} base_types[] = {
    {'w', {"int"}},
    {'w', {"unsigned"}},
    {'w', {"signed", "char"}},
    {'w', {"unsigned", "short", "int"}},
    {'w', {"long", "long", "unsigned", "int"}},
    {'w', {"size_t"}},
    {'w', {"uint32_t"}},
    {'w', {"bool"}},
    {'w', {"enum colour"}},
    {'q', {"unsigned", "__int128"}},
    {'f', {"float"}},
    {'d', {"double"}},
    {'l', {"long", "double"}},
    {'F', {"float", "_Complex"}},
    {'D', {"double", "_Complex"}},
    {'L', {"long", "double", "_Complex"}},
    {'?', {"void"}},
    {'?', {"struct account"}},
    {'?', {"handle_t"}},
};

static unsigned short random_state[3];
static FILE *text, *shape;

static size_t below(size_t limit) { return (size_t)nrand48(random_state) % limit; }

static const char *any_of(const char *const *choices, size_t count) {
    return choices[below(count)];
}

static void put(const char *token) {
    fputs(token, text);
    fputs(ANY_OF(" ", " ", " ", " ", "\t", "\r\n", "\n  ", "/* a; (b */", " // c);\n"), text);
}

static void put_qualifier(void) {
    if (!below(4)) put(ANY_OF("const", "volatile", "__attribute__((unused))"));
}

/* C takes the words in any order. */
static char put_base_type(void) {
    const struct base_type *type = &base_types[below(COUNT(base_types))];
    size_t count = 1;
    while (count < COUNT(type->words) && type->words[count]) count++;
    for (size_t i = 0, first = below(count); i < count; i++) {
        put_qualifier();
        put(type->words[(first + i) % count]);
    }
    put_qualifier();
    return type->letter;
}

static char put_type(void) {
    char letter = put_base_type();
    if (letter != '?' && below(3)) return letter;
    do {
        put("*");
        put(ANY_OF("", "", "const", "restrict", "__restrict volatile"));
    } while (!below(3));
    return 'w';
}

static void put_parameters(int depth, bool record);

static char put_parameter(int depth) {
    char letter = put_type();
    const char *name = ANY_OF("", "value", "__x", "n2");
    switch (below(depth < 2 ? 6 : 5)) {
    case 0:
        put(name), put("["), put(ANY_OF("", "16", "static 4", "sizeof(int) * N")), put("]");
        return 'w';
    case 5:
        put("("), put("*"), put(name), put(")");
        put_parameters(depth + 1, false);
        return 'w';
    default: put(name); return letter;
    }
}

static void put_parameters(int depth, bool record) {
    size_t count = below(depth ? 3 : 12);
    put("(");
    if (!count) put(ANY_OF("", "void"));
    for (size_t i = 0; i < count; i++) {
        if (i) put(",");
        char letter = put_parameter(depth);
        if (record) fputc(letter, shape);
    }
    put(")");
}

static void put_declaration(void) {
    const char *name = ANY_OF("crunch", "f", "_private2", "integer", "long_name");
    put(ANY_OF("", "", "extern", "API", "extern \"C\"", "[[nodiscard]]"));
    char result = put_type();
    bool returns_callback = !below(8);
    fprintf(shape, "%s %c(", name, returns_callback ? 'w' : result);
    if (returns_callback) put("("), put("*");
    put(name);
    put_parameters(0, true);
    if (returns_callback) put(")"), put_parameters(1, false);
    put(ANY_OF("", "", "__THROW", "__attribute__((nonnull(1, 2)))", "__nonnull ((1)) __wur"));
    fputc(')', shape);
}

static void put_mistake(void) {
    const char *mistake = ANY_OF("int f(", "int f(int))", "]", "long long long f()", "f(x, ...)");
    char *complaint = shape_of(mistake);
    REQUIRE(complaint[0] == '!');
    put(mistake);
    fputs(complaint, shape);
    free(complaint);
}

static bool random_list_parses(void) {
    char *list, *wanted;
    size_t list_size, wanted_size;
    REQUIRE(text = open_memstream(&list, &list_size));
    REQUIRE(shape = open_memstream(&wanted, &wanted_size));
    for (size_t left = 1 + below(4); left--;) {
        (below(6) ? put_declaration : put_mistake)();
        if (left || below(2)) put(";");
        if (left) fputs("; ", shape);
    }
    fclose(text);
    fclose(shape);
    bool good = has_shape(list, wanted);
    free(list);
    free(wanted);
    return good;
}

int main(int argc, char **argv) {
    unsigned long seed = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    memcpy(random_state, &seed, sizeof random_state);
    for (int round = 0; round < ROUNDS; round++) {
        if (random_list_parses()) continue;
        fprintf(stderr, "seed %lu, round %d\n", seed, round);
        return 1;
    }
}
