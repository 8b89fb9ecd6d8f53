/* C's tokens, as far as declarations need. Comments and preprocessor lines count as blanks. */
#pragma once
#include "shim/foreign/signature.h"

enum token_kind { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_PUNCTUATION };

struct token {
    enum token_kind kind;
    struct excerpt text;
};

/* The first token at or after `cursor`. */
struct token token_at(const char *cursor);

static inline const char *token_end(struct token token) {
    return token.text.start + token.text.length;
}

static inline struct token token_after(struct token token) { return token_at(token_end(token)); }

/* Whether the token is one of `choices`, which spaces separate. */
bool token_is(struct token token, const char *choices);
