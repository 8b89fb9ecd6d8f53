/* Any text is a list of declarations: the parser advances, and points only into what it has read.
 */
#include "shim/foreign/signature.h"
#include "fuzz.h"

static bool lies_within(struct excerpt part, struct excerpt whole) {
    return part.start >= whole.start && part.start + part.length <= whole.start + whole.length;
}

static void check_good(const struct signature *signature) {
    REQUIRE(signature->name.length && lies_within(signature->name, signature->text));
    REQUIRE(signature->result < VALUE_TYPES);
    REQUIRE(signature->parameter_count <= SIGNATURE_MAX_PARAMETERS);
    for (unsigned i = 0; i < signature->parameter_count; i++)
        REQUIRE(signature->parameters[i] != VALUE_VOID && signature->parameters[i] < VALUE_TYPES);
}

/* What follows a declaration has no say in it. */
static void check_alone(struct signature_list list, const struct signature *signature) {
    struct signature alone;
    char *text = strndup(list.rest, signature->text.start + signature->text.length - list.rest);
    list.rest = text;
    REQUIRE(signature_next(&list, &alone) && alone.problem == signature->problem);
    REQUIRE(alone.result == signature->result);
    REQUIRE(!memcmp(alone.parameters, signature->parameters, sizeof alone.parameters));
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = input_as_text(data, size);
    struct signature_list list = {.rest = text}, before = list;
    for (struct signature signature; signature_next(&list, &signature); before = list) {
        struct excerpt read = {before.rest, (size_t)(list.rest - before.rest)};
        REQUIRE(list.rest > before.rest && list.rest <= text + strlen(text));
        REQUIRE(signature.text.length && lies_within(signature.text, read));
        if (signature.problem)
            REQUIRE(lies_within(signature.culprit, signature.text));
        else
            check_good(&signature);
        check_alone(before, &signature);
    }
    free(text);
    return 0;
}
