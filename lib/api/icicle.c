/* Icicle dictionaries and queries. */
#include "api/connection.h"
#include "lang/icicle/facts.h"
#include "lang/icicle/plan.h"

static void forget_problem(ice_dictionary *dictionary) {
    ice__free((char *)dictionary->problem.report);
    ice__free((char *)dictionary->problem.path);
    dictionary->problem = (ice_icicle_problem){0};
}

/* Notes where a call's error is, if it has a place, and passes it on. */
static ice_error *note_problem(ice_dictionary *dictionary, const icicle__work *work,
                               ice_error *error) {
    icicle__place place = work->failed_at;
    forget_problem(dictionary);
    if (!error || !place.source || strlen(error->text) < work->report_start) return error;
    const char *report = error->text + work->report_start;
    if (strncmp(report, "## ", 3) == 0)
        dictionary->problem =
            (ice_icicle_problem){sizeof(ice_icicle_problem),
                                 place.source->path ? ice__copy_text(place.source->path) : NULL,
                                 place.line, place.column, ice__copy_text(report)};
    return error;
}

bool ice_dictionary_problem(const ice_dictionary *dictionary, ice_icicle_problem *out) {
    if (!dictionary || !dictionary->problem.report || !out || out->size < sizeof out->size)
        return false;
    ice_icicle_problem problem = dictionary->problem;
    problem.size = out->size;
    memcpy(out, &problem, ICE__MIN(out->size, sizeof problem));
    return true;
}

static ice_error *missing(const char *what) {
    return ice__fail(ICE_INVALID, "the %s is NULL", what);
}

/* ---- Changing a dictionary ------------------------------------------------------------------- */

ice_error *ice_dictionary_create(ice_dictionary **out) {
    ice_dictionary *dictionary = *out = ice__alloc_zeroed(NULL, 1, sizeof *dictionary);
    ICE__NEED(dictionary);
    ice_error *error =
        icicle__add_prelude(&(icicle__work){&dictionary->arena}, &dictionary->contents);
    if (!error) return NULL;
    ice_dictionary_free(dictionary);
    *out = NULL;
    return error;
}

void ice_dictionary_free(ice_dictionary *dictionary) {
    if (!dictionary) return;
    forget_problem(dictionary);
    ice__arena_free(&dictionary->arena);
    ice__free(dictionary);
}

static ice_error *add_module(ice_dictionary *dictionary, const char *path, const char *text,
                             const char *folder) {
    if (!dictionary || (!path && !text)) return missing(dictionary ? "module" : "dictionary");
    icicle__work work = {&dictionary->arena};
    icicle__contents contents = dictionary->contents;
    ice_error *error = icicle__add_module(&work, &contents, path, text, folder);
    if (!error) dictionary->contents = contents;
    return note_problem(dictionary, &work, error);
}

ice_error *ice_dictionary_load(ice_dictionary *dictionary, const char *path) {
    return add_module(dictionary, path, NULL, NULL);
}

ice_error *ice_dictionary_define(ice_dictionary *dictionary, const char *text, const char *folder) {
    return add_module(dictionary, NULL, text, folder);
}

ice_error *ice_dictionary_bind(ice_dictionary *dictionary, const char *input, ice_table *facts,
                               const ice_facts_options *options) {
    ice_facts_options whole;
    ice_error *error = !dictionary || !input ? missing(dictionary ? "input's name" : "dictionary")
                                             : ice__read_options(options, &whole, sizeof whole);
    if (error) {
        ice_release(facts);
        return error;
    }
    icicle__work work = {&dictionary->arena};
    icicle__contents contents = dictionary->contents;
    error = icicle__add_facts(&work, &contents, input, facts, whole);
    if (!error) dictionary->contents = contents;
    return note_problem(dictionary, &work, error);
}

/* ---- Looking into one ------------------------------------------------------------------------ */

size_t ice_dictionary_count(const ice_dictionary *dictionary, ice_entry_kind kind) {
    return dictionary && (unsigned)kind <= ICE_FIELDS ? dictionary->contents.counts[kind] : 0;
}

const char *ice_dictionary_name(const ice_dictionary *dictionary, ice_entry_kind kind,
                                size_t index) {
    return index < ice_dictionary_count(dictionary, kind)
               ? dictionary->contents.entries[kind][index].name
               : NULL;
}

/* What a call that gives text works with. Start with begin_answer. */
typedef struct answer {
    ice__arena arena;
    icicle__work work;
    ice__buffer text;
} answer;

static void begin_answer(answer *self) { *self = (answer){.work = {&self->arena}}; }

static ice_error *end_answer(answer *self, ice_dictionary *dictionary, ice_error *error,
                             char **out) {
    error = note_problem(dictionary, &self->work, error);
    ice__arena_free(&self->arena);
    return ice__give_text(error, &self->text, out);
}

static ice_error *describe(answer *self, const icicle__contents *contents, ice_entry_kind kind,
                           icicle__entry entry) {
    if (kind == ICE_FUNCTIONS)
        return icicle__describe_function(&self->work, entry.meaning, &self->text);
    if (kind == ICE_FEATURES) {
        const icicle__node *body = NULL;
        ICE__TRY(icicle__check_feature(&self->work, contents, entry.meaning, &body));
        icicle__format_typing(&self->text, body->typing, NULL);
        return NULL;
    }
    icicle__reading reading;
    ICE__TRY(icicle__read_as(&self->work, contents, &(icicle__query){entry.name}, &reading));
    for (size_t i = 0; i < reading.column_count; i++) reading.columns[i].is_used = true;
    ICE__TRY(icicle__survey(&self->work, &reading));
    icicle__format_typing(&self->text, (icicle__typing){reading.type}, NULL);
    return NULL;
}

ice_error *ice_dictionary_type(ice_dictionary *dictionary, ice_entry_kind kind, size_t index,
                               char **out) {
    *out = NULL;
    if (kind == ICE_FIELDS || index >= ice_dictionary_count(dictionary, kind))
        return ice__fail(ICE_INVALID, "the dictionary has no such entry with a type");
    answer self;
    begin_answer(&self);
    const icicle__contents *contents = &dictionary->contents;
    return end_answer(&self, dictionary,
                      describe(&self, contents, kind, contents->entries[kind][index]), out);
}

ice_error *ice_dictionary_storage(ice_dictionary *dictionary, const char *input, char **out) {
    *out = NULL;
    if (!dictionary || !input) return missing(dictionary ? "input's name" : "dictionary");
    const icicle__input *declared = icicle__find_input(&dictionary->contents, input);
    if (!declared) return NULL;
    answer self;
    const ice__type *storage = NULL;
    begin_answer(&self);
    ice_error *error = icicle__storage(&self.work, declared->type, true, &storage);
    if (!error) ice__type_format(&self.text, storage);
    return end_answer(&self, dictionary, error, out);
}

/* ---- Queries --------------------------------------------------------------------------------- */

bool ice_icicle_is_query(const char *text) { return text && icicle__is_query(text); }

ice_error *ice_icicle_type(ice_dictionary *dictionary, const char *query, bool annotated,
                           char **out) {
    *out = NULL;
    if (!dictionary || !query) return missing(dictionary ? "query" : "dictionary");
    answer self;
    const icicle__node *body = NULL;
    begin_answer(&self);
    ice_error *error = icicle__check_text(&self.work, &dictionary->contents, query, &body);
    if (!error && annotated) icicle__annotate(body, &self.text);
    if (!error && !annotated) icicle__format_typing(&self.text, body->typing, NULL);
    return end_answer(&self, dictionary, error, out);
}

ice_table *ice_icicle(ice_dictionary *dictionary, const char *query,
                      const ice_icicle_options *options) {
    if (!dictionary) return ice__table_failed(missing("dictionary"));
    ice__arena arena = {0};
    icicle__work work = {&arena};
    ice_icicle_options whole;
    ice_table *table = NULL;
    ice_error *error = ice__read_options(options, &whole, sizeof whole);
    if (!error) error = icicle__plan(&work, &dictionary->contents, query, whole, &table);
    error = note_problem(dictionary, &work, error);
    ice__arena_free(&arena);
    return error ? ice__table_failed(error) : table;
}
