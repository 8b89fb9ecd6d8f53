/* A declaration is specifiers, which give a base type, and a declarator, which derives from it:
 *
 *   long (*pick(int, char *names[]))(void)       pick: function, returning pointer, to function
 *
 * Only the two derivations nearest the name matter, since all pointers travel alike. So a type
 * that is not known is no obstacle behind a pointer. A wrong guess about any other would corrupt
 * the call, so there the parser refuses. */
#include "shim/foreign/signature.h"

#include "shim/foreign/token.h"
#include "shim/foreign/type_names.h"

#include <string.h>

enum { MAX_NESTING = 16 };

/* Base types that cannot be passed as they are, numbered after those that can. */
enum { TYPE_UNKNOWN = VALUE_TYPES, TYPE_AGGREGATE, TYPE_ARRAY_OR_FUNCTION };

static const char noise_words[] =
    "const volatile restrict __const __volatile__ __restrict __restrict__ _Atomic _Nonnull "
    "_Nullable _Null_unspecified extern static inline __inline __inline__ register _Noreturn "
    "noreturn __extension__ __cdecl";
static const char attribute_words[] = "__attribute__ __attribute __declspec";
static const char asm_words[] = "asm __asm __asm__";
static const char other_conventions[] = "ms_abi __ms_abi__ vector_size __vector_size__ regcall "
                                        "vectorcall preserve_most preserve_all";

enum keyword {
    VOID,
    CHAR,
    SHORT,
    INT,
    LONG,
    INT128,
    FLOAT,
    DOUBLE,
    SIGNED,
    UNSIGNED,
    COMPLEX,
    KEYWORDS
};
static const char *const keywords[KEYWORDS] = {"void",
                                               "char",
                                               "short",
                                               "int",
                                               "long",
                                               "__int128",
                                               "float",
                                               "double",
                                               "signed __signed__",
                                               "unsigned",
                                               "_Complex __complex__ complex"};

struct base {
    unsigned type;
    struct excerpt text;
    bool is_typedef;
};

enum derivation { NONE, POINTER, ARRAY, FUNCTION };

struct declarator {
    struct excerpt name;
    enum derivation derived[2]; /* from the name outwards */
    struct token parameters;    /* the opening bracket, if derived[0] is FUNCTION */
};

struct parser {
    struct signature_list *list;
    struct signature *signature;
    struct token token;
    const char *passed; /* the end of the token before */
    const char *end;    /* of the declaration; the tokens from there on are TOKEN_END */
};

/* Tokens */

static struct token peek(const struct parser *parser, struct token token) {
    struct token next = token_after(token);
    return next.text.start < parser->end ? next : (struct token){TOKEN_END, {parser->end, 0}};
}

static void advance(struct parser *parser) {
    parser->passed = token_end(parser->token);
    parser->token = peek(parser, parser->token);
}

static bool at(const struct parser *parser, const char *choices) {
    return token_is(parser->token, choices);
}

static bool take(struct parser *parser, const char *choices) {
    if (!at(parser, choices)) return false;
    advance(parser);
    return true;
}

static bool refuse(struct parser *parser, const char *problem, struct excerpt culprit) {
    parser->signature->problem = problem;
    parser->signature->culprit = culprit;
    return false;
}

static bool refuse_whole(struct parser *parser, const char *problem) {
    return refuse(parser, problem, (struct excerpt){parser->end, 0});
}

static bool refuse_token(struct parser *parser) {
    if (parser->token.kind == TOKEN_END) return refuse_whole(parser, "it ends too soon");
    return refuse(parser, "unexpected", parser->token.text);
}

/* Skips from an opening bracket to beyond its partner. */
static bool skip_brackets(struct parser *parser) {
    size_t depth = 0;
    do {
        if (parser->token.kind == TOKEN_END) return refuse_token(parser);
        if (at(parser, other_conventions))
            return refuse(parser, "unsupported attribute", parser->token.text);
        depth += at(parser, "( [ {");
        depth -= at(parser, ") ] }");
        advance(parser);
    } while (depth);
    return true;
}

static bool at_standard_attribute(const struct parser *parser) {
    return at(parser, "[") && token_is(peek(parser, parser->token), "[");
}

/* Skips qualifiers and attributes. */
static bool skip_noise(struct parser *parser) {
    for (;;) {
        if (take(parser, attribute_words) || at_standard_attribute(parser)) {
            if (!at(parser, "( [")) return refuse_token(parser);
            if (!skip_brackets(parser)) return false;
        } else if (!take(parser, noise_words) && !take(parser, "\"C\"")) {
            return true;
        }
    }
}

/* Specifiers */

static enum keyword keyword_of(struct token token) {
    enum keyword keyword = 0;
    while (keyword < KEYWORDS && !token_is(token, keywords[keyword])) keyword++;
    return keyword;
}

static bool look_up_typedef(const struct signature_list *list, struct token name, unsigned *type) {
    for (unsigned i = list->typedef_count; i-- > 0;) {
        const struct signature_typedef *own = &list->typedefs[i];
        if (own->name.length != name.text.length) continue;
        if (memcmp(own->name.start, name.text.start, name.text.length) != 0) continue;
        *type = own->type;
        return true;
    }
    enum value_type standard;
    if (!type_name_lookup(name, &standard)) return false;
    *type = standard;
    return true;
}

static bool starts_type(const struct parser *parser, struct token token) {
    unsigned type;
    return keyword_of(token) != KEYWORDS || token_is(token, "struct union enum") ||
           look_up_typedef(parser->list, token, &type);
}

/* False if C has no such combination. */
static bool combine_keywords(const unsigned count[KEYWORDS], unsigned *type) {
    unsigned total = 0, signs = count[SIGNED] + count[UNSIGNED];
    for (int i = 0; i < KEYWORDS; i++) total += count[i];
    if (count[VOID]) {
        *type = VALUE_VOID;
        return total == 1;
    }
    if (count[FLOAT] || count[DOUBLE]) {
        unsigned extended = count[DOUBLE] && count[LONG], complex = count[COMPLEX] > 0;
        *type = (complex ? VALUE_COMPLEX_FLOAT : VALUE_FLOAT) + count[DOUBLE] + extended;
        return total == 1 + extended + complex;
    }
    if (signs > 1 || count[INT] > 1 || count[LONG] > 2) return false;
    if (count[CHAR] || count[INT128]) {
        *type = count[CHAR] ? VALUE_WORD : VALUE_INT128;
        return total == 1 + signs;
    }
    *type = VALUE_WORD;
    return total == signs + count[INT] + (count[SHORT] ? 1 : count[LONG]);
}

static void extend(struct excerpt *text, struct token token) {
    if (!text->start) text->start = token.text.start;
    text->length = (size_t)(token_end(token) - text->start);
}

static bool read_tagged_type(struct parser *parser, struct base *base) {
    base->type = at(parser, "enum") ? VALUE_WORD : TYPE_AGGREGATE;
    extend(&base->text, parser->token);
    advance(parser);
    if (!skip_noise(parser)) return false;
    if (parser->token.kind == TOKEN_WORD) {
        extend(&base->text, parser->token);
        advance(parser);
    } else if (!at(parser, "{")) {
        return refuse_token(parser);
    }
    return !at(parser, "{") || skip_brackets(parser);
}

static bool has_lower_case(struct excerpt word) {
    for (size_t i = 0; i < word.length; i++)
        if (word.start[i] >= 'a' && word.start[i] <= 'z') return true;
    return false;
}

/* Whether the unknown word here is a macro such as API or ZEXTERN: a type follows it, or it is in
 * capitals and enough follows for a type and a name. */
static bool at_macro_before_type(const struct parser *parser) {
    struct signature ignored;
    struct parser ahead = *parser;
    ahead.signature = &ignored;
    advance(&ahead);
    if (!skip_noise(&ahead) || ahead.token.kind != TOKEN_WORD) return false;
    if (starts_type(parser, ahead.token)) return true;
    advance(&ahead);
    return !has_lower_case(parser->token.text) && skip_noise(&ahead) &&
           (ahead.token.kind == TOKEN_WORD || at(&ahead, "*"));
}

static bool read_specifiers(struct parser *parser, struct base *base) {
    unsigned count[KEYWORDS] = {0};
    bool has_keywords = false, has_name = false;
    *base = (struct base){0};
    for (;;) {
        if (!skip_noise(parser)) return false;
        if (take(parser, "typedef")) {
            base->is_typedef = true;
            continue;
        }
        enum keyword keyword = keyword_of(parser->token);
        if (keyword != KEYWORDS && !has_name) {
            count[keyword]++;
            has_keywords = true;
        } else if (has_keywords || has_name || parser->token.kind != TOKEN_WORD) {
            break;
        } else if (at(parser, "struct union enum")) {
            if (!read_tagged_type(parser, base)) return false;
            has_name = true;
            continue;
        } else if (look_up_typedef(parser->list, parser->token, &base->type)) {
            has_name = true;
        } else if (at_macro_before_type(parser)) {
            advance(parser);
            continue;
        } else {
            base->type = TYPE_UNKNOWN;
            has_name = true;
        }
        extend(&base->text, parser->token);
        advance(parser);
    }
    if (has_keywords && !combine_keywords(count, &base->type))
        return refuse(parser, "there is no type", base->text);
    return has_keywords || has_name || refuse_token(parser);
}

/* Declarators */

static void derive(struct declarator *declarator, enum derivation derivation) {
    if (!declarator->derived[0])
        declarator->derived[0] = derivation;
    else if (!declarator->derived[1])
        declarator->derived[1] = derivation;
}

/* Whether this bracket groups a declarator, rather than opening a list of parameters. */
static bool at_group(const struct parser *parser) {
    if (!at(parser, "(")) return false;
    struct token next = peek(parser, parser->token);
    if (token_is(next, "* & (")) return true;
    if (next.kind != TOKEN_WORD || starts_type(parser, next) || token_is(next, noise_words))
        return false;
    return token_is(peek(parser, next), ") * ( [");
}

/* Whether the word here is a macro such as FAR or ZEXPORT, between the type and the name. Macros
 * after a parameter's name cannot be told from that, and it makes no difference. */
static bool at_macro_before_name(const struct parser *parser) {
    struct token next = peek(parser, parser->token);
    return token_is(next, "*") || (next.kind == TOKEN_WORD && !token_is(next, attribute_words) &&
                                   !token_is(next, asm_words));
}

static bool read_declarator(struct parser *parser, struct declarator *declarator, int nesting) {
    if (nesting > MAX_NESTING) return refuse_whole(parser, "its brackets nest too deeply");
    unsigned stars = 0;
    for (;; advance(parser)) {
        if (!skip_noise(parser)) return false;
        if (at(parser, "* &")) /* C++ passes a reference as a pointer */
            stars++;
        else if (keyword_of(parser->token) != KEYWORDS || at(parser, "struct union enum"))
            return refuse_token(parser);
        else if (parser->token.kind != TOKEN_WORD || !at_macro_before_name(parser))
            break;
        else if (starts_type(parser, parser->token))
            return refuse(parser, "a comma may be missing before", parser->token.text);
    }
    if (parser->token.kind == TOKEN_WORD) {
        declarator->name = parser->token.text;
        advance(parser);
    } else if (at_group(parser)) {
        advance(parser);
        if (!read_declarator(parser, declarator, nesting + 1)) return false;
        if (!take(parser, ")")) return refuse_token(parser);
    }
    while (at(parser, "( [") && !at_standard_attribute(parser)) {
        if (!declarator->derived[0]) declarator->parameters = parser->token;
        derive(declarator, at(parser, "(") ? FUNCTION : ARRAY);
        if (!skip_brackets(parser)) return false;
    }
    if (stars) derive(declarator, POINTER);
    return true;
}

/* Declarations */

static bool pass_by_value(struct parser *parser, const struct base *base, uint8_t *type) {
    if (base->type == TYPE_UNKNOWN)
        return refuse(parser, "write the plain C type, or a typedef, for", base->text);
    if (base->type >= VALUE_TYPES)
        return refuse(parser, "only scalars and pointers can be passed, not", base->text);
    *type = (uint8_t)base->type;
    return true;
}

static bool read_parameter(struct parser *parser) {
    struct signature *signature = parser->signature;
    struct base base;
    struct declarator declarator = {0};
    if (at(parser, "...")) return refuse_whole(parser, "variadic functions are not supported");
    if (!read_specifiers(parser, &base) || !read_declarator(parser, &declarator, 0) ||
        !skip_noise(parser))
        return false;
    uint8_t type = VALUE_WORD;
    bool is_pointer = declarator.derived[0] || base.type == TYPE_ARRAY_OR_FUNCTION;
    if (!is_pointer && !pass_by_value(parser, &base, &type)) return false;
    if (type == VALUE_VOID) {
        bool alone = !signature->parameter_count && !declarator.name.length && !at(parser, ",");
        return alone || refuse(parser, "a parameter cannot be", base.text);
    }
    if (signature->parameter_count == SIGNATURE_MAX_PARAMETERS)
        return refuse_whole(parser, "it has more than 127 parameters");
    signature->parameters[signature->parameter_count++] = type;
    return true;
}

static bool read_parameters(struct parser *parser, struct token opening) {
    parser->token = opening;
    advance(parser);
    if (at(parser, ")")) return true;
    do {
        if (!read_parameter(parser)) return false;
    } while (take(parser, ","));
    return at(parser, ")") || refuse_token(parser);
}

/* asm("name"), or glibc's asm("" "name"), gives the symbol another name than the function's. */
static bool read_asm_label(struct parser *parser) {
    if (!take(parser, "(")) return refuse_token(parser);
    while (take(parser, "\"\"")) continue;
    struct excerpt quoted = parser->token.text;
    if (parser->token.kind != TOKEN_STRING) return refuse_token(parser);
    parser->signature->name = (struct excerpt){quoted.start + 1, quoted.length - 2};
    advance(parser);
    return take(parser, ")") || refuse_token(parser);
}

/* In a list of one declaration a line, people leave the semicolons out. */
static bool at_next_declaration(const struct parser *parser) {
    const char *gap = parser->passed;
    if (!memchr(gap, '\n', (size_t)(parser->token.text.start - gap))) return false;
    return at(parser, "extern const") || starts_type(parser, parser->token) ||
           (parser->token.kind == TOKEN_WORD && token_is(peek(parser, parser->token), "*"));
}

/* Attributes, and macros for them such as __THROW and __nonnull((1)). */
static bool read_trailer(struct parser *parser) {
    for (;;) {
        if (at_next_declaration(parser)) {
            parser->end = parser->passed;
            return true;
        }
        if (!skip_noise(parser)) return false;
        if (parser->token.kind == TOKEN_END || at(parser, "{")) return true;
        if (starts_type(parser, parser->token))
            return refuse(parser, "a semicolon is missing before", parser->token.text);
        if (parser->token.kind != TOKEN_WORD) return refuse_token(parser);
        if (take(parser, asm_words)) {
            if (!read_asm_label(parser)) return false;
            continue;
        }
        advance(parser);
        if (at(parser, "(") && !skip_brackets(parser)) return false;
    }
}

static bool read_typedef(struct parser *parser, const struct base *base) {
    struct signature_list *list = parser->list;
    do {
        struct declarator declarator = {0};
        if (!read_declarator(parser, &declarator, 0) || !skip_noise(parser)) return false;
        if (!declarator.name.length) return refuse_whole(parser, "the typedef has no name");
        if (list->typedef_count == SIGNATURE_MAX_TYPEDEFS)
            return refuse_whole(parser, "there are more than 64 typedefs");
        enum derivation derived = declarator.derived[0];
        unsigned type = !derived             ? base->type
                        : derived == POINTER ? VALUE_WORD
                                             : TYPE_ARRAY_OR_FUNCTION;
        list->typedefs[list->typedef_count++] =
            (struct signature_typedef){declarator.name, (uint8_t)type};
    } while (take(parser, ","));
    return parser->token.kind == TOKEN_END || refuse_token(parser);
}

/* A good declaration of a type leaves the signature without a name. */
static bool read_declaration(struct parser *parser) {
    struct signature *signature = parser->signature;
    struct base base;
    struct declarator declarator = {0};
    if (!read_specifiers(parser, &base)) return false;
    if (base.is_typedef) return read_typedef(parser, &base);
    if (parser->token.kind == TOKEN_END && token_is(token_at(base.text.start), "struct union enum"))
        return true;
    if (!read_declarator(parser, &declarator, 0)) return false;
    if (!declarator.name.length || declarator.derived[0] != FUNCTION)
        return refuse_whole(parser, "it is not a declaration like long crunch(long, void *)");
    if (declarator.derived[1] && declarator.derived[1] != POINTER)
        return refuse_whole(parser, "a function cannot return an array or a function");
    signature->name = declarator.name;
    signature->result = VALUE_WORD;
    return read_trailer(parser) &&
           (declarator.derived[1] || pass_by_value(parser, &base, &signature->result)) &&
           read_parameters(parser, declarator.parameters);
}

/* The list */

/* Empty declarations, and both ends of extern "C" { }. */
static struct token skip_separators(struct token token) {
    for (;; token = token_after(token)) {
        if (token_is(token, "extern")) {
            struct token language = token_after(token), brace = token_after(language);
            if (!token_is(language, "\"C\"") || !token_is(brace, "{")) return token;
            token = brace;
        } else if (!token_is(token, "; }")) {
            return token;
        }
    }
}

/* A declaration ends at a semicolon outside braces, whatever its other brackets say, so that one
 * mistake spoils no other. A function's definition ends with its body. */
static const char *find_end(struct token token, bool *is_definition) {
    size_t braces = 0;
    for (bool in_body = false;;) {
        braces += token_is(token, "{");
        braces -= braces && token_is(token, "}");
        struct token next = token_after(token);
        *is_definition = in_body && !braces;
        if (*is_definition || next.kind == TOKEN_END || (!braces && token_is(next, ";")))
            return token_end(token);
        in_body |= !braces && token_is(token, ")") && token_is(next, "{");
        token = next;
    }
}

bool signature_next(struct signature_list *list, struct signature *signature) {
    for (;;) {
        struct token first = skip_separators(token_at(list->rest));
        if (first.kind == TOKEN_END) return false;
        bool is_definition;
        struct parser parser = {list, signature, first, first.text.start,
                                find_end(first, &is_definition)};
        *signature = (struct signature){0};
        /* A header's inline functions have no symbol to wrap. */
        if (!is_definition || !token_is(first, "static")) read_declaration(&parser);
        list->rest = parser.end;
        signature->text =
            (struct excerpt){first.text.start, (size_t)(parser.end - first.text.start)};
        if (signature->problem || signature->name.length) return true;
    }
}
