/* Matching goes from cheap to dear: a search for text that every match must contain, then the
 * automaton if only yes or no is wanted, and then PCRE2, under a limit on its backtracking. */
#include "kernel/regex/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memo.h"
#include "base/poll.h"
#include "column/format.h"
#include "kernel/masks.h"
#include "kernel/regex/automaton.h"
#include "kernel/regex/literals.h"
#include "kernel/text/kernels.h"

/* A search for one literal costs about as much as the automaton takes for this many bytes a row. */
#define SCREENED_BYTES 20
#define MATCH_LIMIT 10000000
#define STACK_BYTES ((size_t)64 << 20)

struct ice__regex {
    pcre2_code *code;
    bool is_native; /* compiled to machine code */
    size_t group_count;
    const ice__automaton *automaton;
    ice__view required[ICE__MAX_LITERALS]; /* every match has one, unless there are none */
    size_t required_count;
    bool is_literal; /* the first is all there is to the pattern */
};

static void free_code(void *code) { pcre2_code_free(code); }

static ice_error *pcre2_failure(ice_status status, int code) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return ice__out_of_memory();
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(code, message, sizeof message);
    return ice__fail(status, "%s", (const char *)message);
}

static ice_error *compile(ice__arena *arena, const ice__string *pattern, bool only_tested,
                          ice__regex *regex) {
    ice__parsed_pattern parsed;
    ICE__TRY(ice__pattern_parse(arena, ice__string_bytes(pattern), pattern->length, &parsed));
    ice__literals literals = ice__required_literals(parsed.tree);
    regex->group_count = parsed.group_count;
    regex->is_literal = literals.is_whole && !parsed.group_count;
    regex->required_count = literals.count;
    for (size_t i = 0; i < literals.count; i++)
        ICE__TRY(ice__view_copy(arena, literals.items[i].bytes, literals.items[i].length,
                                &regex->required[i]));
    if (regex->is_literal) return NULL;

    int code = 0;
    PCRE2_SIZE place = 0;
    regex->code = pcre2_compile((PCRE2_SPTR)parsed.for_pcre2, PCRE2_ZERO_TERMINATED, PCRE2_UTF,
                                &code, &place, NULL);
    if (!regex->code) return pcre2_failure(ICE_INVALID, code);
    ICE__TRY(ice__arena_defer(arena, free_code, regex->code));
    regex->is_native = pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0;
    return only_tested ? ice__automaton_build(arena, parsed.tree, &regex->automaton) : NULL;
}

ice_error *ice__regex_compile(ice__arena *arena, const ice__string *pattern, bool only_tested,
                              const ice__regex **out) {
    ice__regex *regex = NULL;
    ICE__NEW_ZEROED(regex, arena, 1);
    *out = regex;
    ice_error *error = compile(arena, pattern, only_tested, regex);
    if (!error) return NULL;
    ice__vector text = {.type = ICE__TYPE(STRING), .values = (void *)pattern};
    return ice__error_in(error, "bad pattern %s", ice__cell_describe(arena, &text, 0));
}

bool ice__regex_always_decides(const ice__regex *regex) {
    return regex->is_literal ||
           (regex->automaton && ice__automaton_always_decides(regex->automaton));
}

/* ---- Matching -------------------------------------------------------------------------------- */

/* What one call of a kernel needs. */
typedef struct matcher {
    const ice__call *call;
    ice__views texts;
    const ice__regex *regex; /* of the row in hand */
    uint8_t *may_match;      /* for each row */
    const ice__search_kernels *searches;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    pcre2_match_data *data;
    size_t data_groups, matches;
    PCRE2_SIZE *bounds; /* the start and end of the last match, and of each group in it */
    size_t groups_set;  /* how many of those there are; 0 for no match */
    ice__arena arena;   /* for the patterns of a column */
    ice__memo compiled;
} matcher;

/* Makes the row's pattern the one in hand. */
ICE__INLINE ice_error *choose_pattern(matcher *self, size_t row) {
    if (!self->call->options) {
        const ice__string *pattern = (const ice__string *)self->call->args[1].values + row;
        ice__digest key = ice__digest_of(ice__string_bytes(pattern), pattern->length);
        self->regex = ice__memo_get(&self->compiled, key);
        if (!self->regex) {
            ICE__TRY(ice__regex_compile(&self->arena, pattern, false, &self->regex));
            ICE__TRY(ice__memo_put(&self->compiled, key, self->regex));
        }
    }
    if (self->regex->group_count < self->data_groups) return NULL;
    pcre2_match_data_free(self->data);
    self->data_groups = self->regex->group_count + 1;
    ICE__NEED(self->data = pcre2_match_data_create((uint32_t)self->data_groups, NULL));
    self->bounds = pcre2_get_ovector_pointer(self->data);
    return NULL;
}

static int run_pcre2(const matcher *self, ice__view text, size_t from) {
    return (self->regex->is_native ? pcre2_jit_match : pcre2_match)(
        self->regex->code, (PCRE2_SPTR)text.bytes, text.length, from, PCRE2_NO_UTF_CHECK,
        self->data, self->context);
}

static ice_error *match_by_pcre2(matcher *self, size_t row, ice__view text, size_t from) {
    /* Each match may backtrack for some milliseconds. */
    if (++self->matches % 8 == 0) ICE__TRY(ice__poll_here());
    int result = run_pcre2(self, text, from);
    if (ICE__UNLIKELY(result == PCRE2_ERROR_JIT_STACKLIMIT) && !self->stack) {
        ICE__NEED(self->stack = pcre2_jit_stack_create(STACK_BYTES / 64, STACK_BYTES, NULL));
        pcre2_jit_stack_assign(self->context, NULL, self->stack);
        result = run_pcre2(self, text, from);
    }
    self->groups_set = (size_t)ICE__MAX(result, 0);
    if (ICE__LIKELY(result >= PCRE2_ERROR_NOMATCH)) return NULL;
    const ice__call *call = self->call;
    return ice__error_in(pcre2_failure(ICE_UNSUPPORTED, result),
                         "the pattern %s backtracks too much on %s",
                         ice__cell_describe(call->arena, &call->args[1], row),
                         ice__cell_describe(call->arena, &call->args[0], row));
}

/* Looks for the first match that starts at `from` or later. */
ICE__INLINE ice_error *match(matcher *self, size_t row, ice__view text, size_t from) {
    self->groups_set = 0;
    if (!self->may_match[row]) return NULL;
    if (!self->regex->is_literal) return match_by_pcre2(self, row, text, from);
    ice__view literal = self->regex->required[0];
    size_t place = self->searches->find_bytes(ice__view_from(text, from), literal);
    self->groups_set = place != ICE__NONE;
    self->bounds[0] = from + place;
    self->bounds[1] = from + place + literal.length;
    return NULL;
}

/* Empty if the group took no part in the last match. */
ICE__INLINE ice__view group_of(const matcher *self, ice__view text, size_t group) {
    if (group >= self->groups_set || self->bounds[2 * group] == PCRE2_UNSET)
        return ice__view_part(text, 0, 0);
    return ice__view_part(text, self->bounds[2 * group], self->bounds[2 * group + 1]);
}

/* Rules out the rows that lack the text which a constant pattern requires. */
static ice_error *screen_rows(matcher *self) {
    size_t rows = self->call->rows, count = self->regex ? self->regex->required_count : 0;
    if (count && self->regex->automaton && self->texts.total < rows * count * SCREENED_BYTES)
        count = 0;
    uint8_t *flags = NULL;
    ICE__NEW(flags, self->call->arena, rows);
    self->may_match = memset(flags, !count, rows);
    for (size_t i = 0; i < count; i++) {
        uint32_t *places = NULL;
        ICE__TRY(self->searches->find_in_rows(self->call, self->regex->required[i], &places));
        for (size_t row = 0; row < rows; row++) flags[row] |= places[row] != ICE__NOWHERE;
    }
    return NULL;
}

static ice_error *with_matcher(const ice__call *call, ice_error *(*loop)(matcher *)) {
    matcher self = {
        .call = call,
        .regex = call->options,
        .searches = ICE__FOR_ISA(ice__searches, call->isa),
        .arena.memory = call->arena->memory,
    };
    self.compiled.arena = &self.arena;
    ICE__TRY(ice__argument_views(call, 0, &self.texts));
    ICE__TRY(screen_rows(&self));
    ICE__NEED(self.context = pcre2_match_context_create(NULL));
    pcre2_set_match_limit(self.context, MATCH_LIMIT);
    pcre2_set_heap_limit(self.context, STACK_BYTES >> 10);
    ice_error *error = loop(&self);
    pcre2_match_data_free(self.data);
    pcre2_jit_stack_free(self.stack);
    pcre2_match_context_free(self.context);
    ice__arena_free(&self.arena);
    return error;
}

/* Runs the automaton on the rows that may match. */
static ice_error *run_automaton(const matcher *self, uint8_t *verdicts) {
    const ice__call *call = self->call;
    if (self->texts.row_mask && !memchr(self->may_match, false, call->rows))
        return ice__automaton_run(self->regex->automaton, call->arena, self->texts.items,
                                  call->rows, verdicts);
    ice__view *texts = NULL;
    uint32_t *rows = NULL;
    uint8_t *found = NULL;
    ICE__NEW(texts, call->arena, call->rows);
    ICE__NEW(rows, call->arena, call->rows + 64);
    ICE__NEW(found, call->arena, call->rows);
    size_t count =
        ICE__FOR_ISA(ice__masks, call->isa)->select(self->may_match, NULL, call->rows, rows);
    for (size_t i = 0; i < count; i++) texts[i] = ice__view_at(self->texts, rows[i]);
    ICE__TRY(ice__automaton_run(self->regex->automaton, call->arena, texts, count, found));
    memset(verdicts, ICE__ABSENT, call->rows);
    ice__scatter(verdicts, found, 1, rows, count);
    return NULL;
}

static ice_error *search_rows(matcher *self) {
    const ice__call *call = self->call;
    uint8_t *out = call->out->values, *end = out + call->rows;
    if (self->regex && self->regex->is_literal)
        memcpy(out, self->may_match, call->rows);
    else if (self->regex && self->regex->automaton)
        ICE__TRY(run_automaton(self, out));
    else
        memset(out, ICE__UNDECIDED, call->rows);
    for (uint8_t *next = out; (next = memchr(next, ICE__UNDECIDED, (size_t)(end - next))); next++) {
        size_t row = (size_t)(next - out);
        *next = false;
        if (!ice__is_valid(call->out, row)) continue;
        ICE__TRY(choose_pattern(self, row));
        ICE__TRY(match(self, row, ice__view_at(self->texts, row), 0));
        *next = self->groups_set > 0;
    }
    return NULL;
}

ice_error *ice__regex_search(const ice__call *call) { return with_matcher(call, search_rows); }

static ice_error *extract_rows(matcher *self) {
    const ice__call *call = self->call;
    const int64_t *groups = call->args[2].values;
    ice__string *out = call->out->values;
    for (size_t row = 0; row < call->rows; row++) {
        out[row] = (ice__string){0};
        if (!ice__is_valid(call->out, row)) continue;
        if (groups[row] < 0) return ice__fail(ICE_VALUE, "a group's number cannot be negative");
        ice__view text = ice__view_at(self->texts, row);
        ICE__TRY(choose_pattern(self, row));
        ICE__TRY(match(self, row, text, 0));
        out[row] = ice__string_of(group_of(self, text, (size_t)groups[row]));
    }
    return NULL;
}

ice_error *ice__regex_extract(const ice__call *call) { return with_matcher(call, extract_rows); }

/* In a replacement, \0 to \9 are groups and \\ is a backslash. */
ICE__INLINE ice_error *append_replacement(const matcher *self, ice__writer *writer, ice__view text,
                                          ice__view replacement) {
    size_t start = 0;
    for (size_t at = 0; at < replacement.length; at++) {
        if (replacement.bytes[at] != '\\') continue;
        ICE__TRY(ice__writer_append(writer, ice__view_part(replacement, start, at)));
        start = ++at;
        if (at < replacement.length && replacement.bytes[at] == '\\') continue;
        size_t group = (uint8_t)(replacement.bytes[at] - '0');
        if (at == replacement.length || group > ICE__MIN(self->regex->group_count, 9))
            return ice__fail(ICE_VALUE, "in a replacement, a backslash must be followed by another "
                                        "or by the number of one of the pattern's groups");
        ICE__TRY(ice__writer_append(writer, group_of(self, text, group)));
        start++;
    }
    return ice__writer_append(writer, ice__view_from(replacement, start));
}

/* An empty match right after another match does not count. */
ICE__INLINE ice_error *replace_matches(matcher *self, ice__writer *writer, size_t row,
                                       ice__view replacement, bool only_first) {
    ice__view text = ice__view_at(self->texts, row);
    size_t copied = 0, last_end = ICE__NONE;
    for (size_t from = 0; from <= text.length;) {
        ICE__TRY(match(self, row, text, from));
        if (!self->groups_set) break;
        size_t start = self->bounds[0], end = self->bounds[1];
        if (end == last_end) {
            from += ice__character_bytes(text.bytes[from]);
            continue;
        }
        ICE__TRY(ice__writer_append(writer, ice__view_part(text, copied, start)));
        ICE__TRY(append_replacement(self, writer, text, replacement));
        from = copied = last_end = end;
        if (only_first || end == text.length) break;
    }
    return ice__writer_append(writer, ice__view_from(text, copied));
}

static ice_error *replace_rows(matcher *self, bool only_first) {
    const ice__call *call = self->call;
    ice__views replacements;
    ICE__TRY(ice__argument_views(call, 2, &replacements));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, self->texts.total + self->texts.total / 4));
    for (size_t row = 0; row < call->rows; row++) {
        if (ice__is_valid(call->out, row)) {
            ICE__TRY(choose_pattern(self, row));
            ICE__TRY(
                replace_matches(self, &writer, row, ice__view_at(replacements, row), only_first));
        }
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}

static ice_error *replace_all(matcher *self) { return replace_rows(self, false); }
static ice_error *replace_first(matcher *self) { return replace_rows(self, true); }

ice_error *ice__regex_replace(const ice__call *call) { return with_matcher(call, replace_all); }
ice_error *ice__regex_replace_first(const ice__call *call) {
    return with_matcher(call, replace_first);
}

/* An empty match at the start of a piece ends it after one character. */
static ice_error *split_row(matcher *self, ice__pieces *pieces, size_t row) {
    ice__view text = ice__view_at(self->texts, row);
    size_t from = 0;
    ICE__TRY(choose_pattern(self, row));
    while (from < text.length) {
        ICE__TRY(match(self, row, text, from));
        if (!self->groups_set) break;
        size_t start = self->bounds[0], end = self->bounds[1];
        if (end == from) {
            start = end = from + ice__character_bytes(text.bytes[from]);
            if (end == text.length) break;
        }
        ICE__TRY(ice__pieces_add(pieces, self->call, ice__view_part(text, from, start)));
        from = end;
    }
    return ice__pieces_add(pieces, self->call, ice__view_from(text, from));
}

static ice_error *list_rows(matcher *self,
                            ice_error *(*list_row)(matcher *, ice__pieces *, size_t)) {
    ice__pieces pieces = {0};
    for (size_t row = 0; row < self->call->rows; row++) {
        size_t first = pieces.count;
        if (ice__is_valid(self->call->out, row)) ICE__TRY(list_row(self, &pieces, row));
        ice__pieces_end_row(pieces, self->call, row, first);
    }
    return ice__pieces_finish(pieces, self->call);
}

static ice_error *split_rows(matcher *self) { return list_rows(self, split_row); }

ice_error *ice__regex_split(const ice__call *call) { return with_matcher(call, split_rows); }

static ice_error *extract_all_of_row(matcher *self, ice__pieces *pieces, size_t row) {
    int64_t group = ((const int64_t *)self->call->args[2].values)[row];
    ice__view text = ice__view_at(self->texts, row);
    ICE__TRY(choose_pattern(self, row));
    if ((uint64_t)group > self->regex->group_count)
        return ice__fail(ICE_VALUE, "the pattern has no group %lld", (long long)group);
    for (size_t from = 0; from <= text.length;) {
        ICE__TRY(match(self, row, text, from));
        if (!self->groups_set) break;
        ICE__TRY(ice__pieces_add(pieces, self->call, group_of(self, text, (size_t)group)));
        from = self->bounds[1];
        if (from == self->bounds[0]) from += ice__character_bytes(text.bytes[from]);
    }
    return NULL;
}

static ice_error *extract_all(matcher *self) { return list_rows(self, extract_all_of_row); }

ice_error *ice__regex_extract_all(const ice__call *call) { return with_matcher(call, extract_all); }
