/* From Icicle text to tokens. */
#pragma once

#include "lang/icicle/source.h"

typedef enum icicle__token_kind {
    ICICLE__AT_END,
    ICICLE__AT_VARIABLE,
    ICICLE__AT_CONSTRUCTOR,
    ICICLE__AT_SYMBOL, /* a reserved word, an operator or punctuation; `~>` is spelled "in" */
    ICICLE__AT_FIELD,  /* without its dot */
    ICICLE__AT_INTEGER,
    ICICLE__AT_REAL,
    ICICLE__AT_DATE, /* as days since 1970 */
    ICICLE__AT_STRING
} icicle__token_kind;

typedef struct icicle__token {
    icicle__token_kind kind;
    icicle__place place;
    uint32_t end;    /* its offset */
    uint32_t indent; /* the column of its line's first token */
    const char *text;
    size_t length; /* of `text`, which for a string may hold NULs */
    int64_t integer;
    double real;
} icicle__token;

/* Gives the tokens, or the first `most` of them, and then ICICLE__AT_END. */
ICE__MUST_USE ice_error *icicle__tokenize(icicle__work *work, const icicle__source *source,
                                          size_t most, const icicle__token **out);
