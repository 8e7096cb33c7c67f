#include "lang/icicle/dictionary.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "lang/icicle/builtins.h"
#include "lang/icicle/facts.h"
#include "plan/scope.h"

#define MOST_DECLARATIONS 10000
#define DEEPEST_IMPORT 64

static bool is_same_input(const char *a, const char *b) {
    bool both_qualified = strchr(a, ':') && strchr(b, ':');
    return strcmp(both_qualified ? a : icicle__bare_name(a),
                  both_qualified ? b : icicle__bare_name(b)) == 0;
}

const icicle__input *icicle__find_input(const icicle__contents *contents, const char *name) {
    const icicle__input *input = contents->inputs;
    while (input && !is_same_input(input->name, name)) input = input->next;
    return input;
}

const icicle__facts *icicle__find_facts(const icicle__contents *contents, const char *name) {
    const icicle__facts *facts = contents->facts;
    while (facts && !(facts->table && is_same_input(facts->name, name))) facts = facts->next;
    return facts;
}

/* ---- Listing --------------------------------------------------------------------------------- */

typedef struct numbered_entry {
    icicle__entry entry;
    size_t number;
} numbered_entry;

static void list(ice__buffer *entries, const char *name, const void *meaning) {
    entries->failed |= !name;
    ice__buffer_append(entries, &(numbered_entry){{name, meaning}, entries->length},
                       sizeof(numbered_entry));
}

static int compare_entries(const void *left, const void *right) {
    const numbered_entry *a = left, *b = right;
    int order = strcmp(a->entry.name, b->entry.name);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

static void list_fields(ice__buffer *entries, const icicle__type *type) {
    for (size_t i = 0; type->names && i < type->count; i++) list(entries, type->names[i], NULL);
    list(entries, type->names ? "fields" : "value", NULL);
}

static ice_error *list_all(icicle__work *work, const icicle__contents *contents,
                           ice__buffer *lists) {
    /* Reserved words are syntax. */
    for (const icicle__name *name = contents->functions; name; name = name->next)
        if (icicle__is_variable(name->name) &&
            ice__keyword_position("days,seconds,grepl", name->name) == ICE__NONE)
            list(&lists[ICE_FUNCTIONS], name->name, name);
    for (const icicle__feature *feature = contents->features; feature; feature = feature->next)
        list(&lists[ICE_FEATURES], feature->name, feature);
    for (const icicle__input *input = contents->inputs; input; input = input->next) {
        list(&lists[ICE_INPUTS], input->name, NULL);
        list_fields(&lists[ICE_FIELDS], input->type);
    }
    for (const icicle__facts *facts = contents->facts; facts; facts = facts->next) {
        icicle__reading reading;
        if (!facts->table || icicle__find_input(contents, facts->name)) continue;
        ICE__TRY(icicle__read_as(work, contents, &(icicle__query){facts->name}, &reading));
        list(&lists[ICE_INPUTS], reading.name, NULL);
        list_fields(&lists[ICE_FIELDS], reading.type);
    }
    return NULL;
}

/* Of entries with one name, the first was made last. */
static ice_error *keep_sorted(ice__arena *arena, const ice__buffer *found, icicle__entry **out,
                              size_t *count) {
    numbered_entry *entries = (numbered_entry *)found->bytes;
    size_t total = found->length / sizeof *entries;
    ICE__TRY(ice__buffer_check(found));
    ICE__NEW(*out, arena, total);
    if (total) qsort(entries, total, sizeof *entries, compare_entries);
    *count = 0;
    for (size_t i = 0; i < total; i++)
        if (!i || strcmp(entries[i - 1].entry.name, entries[i].entry.name) != 0)
            (*out)[(*count)++] = entries[i].entry;
    return NULL;
}

static ice_error *make_lists(icicle__work *work, icicle__contents *contents) {
    ice__buffer lists[ICE_FIELDS + 1] = {0};
    ice_error *error = list_all(work, contents, lists);
    for (size_t kind = 0; kind < ICE__COUNT(lists); kind++) {
        if (!error)
            error = keep_sorted(work->arena, &lists[kind], &contents->entries[kind],
                                &contents->counts[kind]);
        ice__buffer_free(&lists[kind]);
    }
    return error;
}

/* ---- Modules --------------------------------------------------------------------------------- */

typedef struct module_file {
    const char *path;
    bool is_open; /* its imports are being loaded */
    struct module_file *next;
} module_file;

typedef struct loader {
    icicle__work *work;
    icicle__contents *contents;
    module_file *files;
    size_t declarations, depth;
} loader;

static ice_error *read_text(ice__arena *arena, FILE *file, const char *path, const char **out) {
    ice__buffer text = {0};
    for (char *room = NULL; text.length <= ICICLE__MAX_TEXT_BYTES && !feof(file) && !ferror(file) &&
                            (room = ice__buffer_room(&text, BUFSIZ));)
        text.length += fread(room, 1, BUFSIZ, file);
    int failure = ferror(file) ? errno : 0;
    size_t length = text.length;
    ICE__NEED(*out = ice__buffer_finish(&text, arena));
    if (failure) return ice__fail_system(failure, "cannot read %s", path);
    return strlen(*out) == length ? NULL : ice__fail(ICE_MALFORMED, "%s is not text", path);
}

static ice_error *load_text(loader *self, const char *path, const char *text, const char *folder);

/* `import` is NULL for the file that was asked for. */
static ice_error *load_file(loader *self, const char *path, const icicle__declaration *import) {
    ice__arena *arena = self->work->arena;
    for (const module_file *known = self->files; import && known; known = known->next) {
        if (strcmp(known->path, path) != 0) continue;
        return known->is_open
                   ? icicle__fail(self->work, ICICLE__CHECKING, import->place,
                                  "Cyclical dependencies discovered\n%s comes to import itself.",
                                  path)
                   : NULL;
    }
    module_file *own =
        ice__arena_copy(arena, &(module_file){path, true, self->files}, 1, sizeof *own);
    ICE__NEED(self->files = own);
    FILE *file = fopen(path, "rbe");
    if (!file && import && errno == ENOENT)
        return icicle__fail(self->work, ICICLE__CHECKING, import->place, "Can't find module: %s",
                            path);
    if (!file) return ice__fail_system(errno, "cannot open %s", path);
    const char *text = NULL, *slash = strrchr(path, '/');
    ice_error *error = read_text(arena, file, path, &text);
    (void)fclose(file);
    ICE__TRY(error);
    const char *folder = ice__arena_text(arena, path, slash ? (size_t)(slash + 1 - path) : 0);
    ICE__NEED(folder);
    ICE__TRY(load_text(self, path, text, folder));
    own->is_open = false;
    return NULL;
}

static ice_error *add_import(loader *self, const icicle__declaration *import, const char *folder) {
    char *path = ice__arena_format(self->work->arena, "%s%s.icicle", folder, import->name);
    ICE__NEED(path);
    for (char *letter = path + strlen(folder); *letter; letter++)
        *letter = ice__ascii_lower(*letter);
    if (++self->depth > DEEPEST_IMPORT)
        return ice__fail(ICE_UNSUPPORTED, "Icicle imports nest over %d deep", DEEPEST_IMPORT);
    ICE__TRY(load_file(self, path, import));
    self->depth--;
    return NULL;
}

static const char *qualified(ice__arena *arena, const char *module, const char *name) {
    return strchr(name, ':')
               ? name
               : ice__arena_format(arena, "%c%s:%s", ice__ascii_lower(*module), module + 1, name);
}

static ice_error *add_input(loader *self, const char *module, const icicle__declaration *declared) {
    ice__arena *arena = self->work->arena;
    icicle__input input = {qualified(arena, module, declared->name), declared->type,
                           self->contents->inputs};
    ICE__NEED(input.name);
    if (!icicle__has_plain_form(input.type))
        return icicle__fail(self->work, ICICLE__CHECKING, declared->place,
                            "Facts cannot hold the type of %s\nIt has a Sum, an ErrorT, or a Group "
                            "with an Option in its key.",
                            declared->name);
    ICE__NEED(self->contents->inputs = ice__arena_copy(arena, &input, 1, sizeof input));
    return NULL;
}

static ice_error *add_name(icicle__work *work, icicle__contents *contents, icicle__name name) {
    name.next = contents->functions;
    name.is_global = true;
    ICE__NEED(contents->functions = ice__arena_copy(work->arena, &name, 1, sizeof name));
    return NULL;
}

/* Checks the newest function or feature, in memory that is then given back. */
static ice_error *check_newest(const loader *self, bool is_feature) {
    const icicle__contents *contents = self->contents;
    icicle__work *work = self->work;
    ice__arena scratch = {0}, *arena = work->arena;
    icicle__reading reading;
    work->arena = &scratch;
    work->steps = 0;
    ice_error *error = is_feature
                           ? icicle__read_as(work, contents, &contents->features->query, &reading)
                           : icicle__check_definition(work, contents->functions);
    if (!error && is_feature)
        error = icicle__check_reading(work, &reading, contents->functions,
                                      contents->features->query.body, &(icicle__checked){0});
    work->arena = arena;
    ice__arena_free(&scratch);
    return error;
}

static ice_error *add_feature(loader *self, const char *module, const icicle__declaration *declared,
                              const icicle__feature *earlier) {
    icicle__contents *contents = self->contents;
    icicle__feature feature = {qualified(self->work->arena, module, declared->name),
                               declared->query, contents->functions, contents->features};
    ICE__NEED(feature.name);
    for (const icicle__feature *other = contents->features; other != earlier; other = other->next)
        if (strcmp(other->name, feature.name) == 0)
            return icicle__fail(self->work, ICICLE__CHECKING, declared->place,
                                "The feature %s is defined twice", declared->name);
    const icicle__input *input = icicle__find_input(contents, feature.query.input);
    if (input) feature.query.input = input->name;
    ICE__NEED(contents->features = ice__arena_copy(self->work->arena, &feature, 1, sizeof feature));
    return check_newest(self, true);
}

static ice_error *load_text(loader *self, const char *path, const char *text, const char *folder) {
    icicle__contents *contents = self->contents;
    const icicle__feature *earlier = contents->features;
    const icicle__source *source =
        ice__arena_copy(self->work->arena, &(icicle__source){path, text}, 1, sizeof *source);
    icicle__module module;
    ICE__NEED(source);
    ICE__TRY(icicle__parse_module(self->work, source, &module));
    /* Imports and inputs count wherever they stand. The features of an import do not count. */
    for (const icicle__declaration *each = module.declarations; each; each = each->next) {
        if (++self->declarations > MOST_DECLARATIONS)
            return ice__fail(ICE_UNSUPPORTED, "an Icicle module has over %d declarations",
                             MOST_DECLARATIONS);
        if (each->kind == ICICLE__DECLARES_IMPORT) ICE__TRY(add_import(self, each, folder));
        if (each->kind == ICICLE__DECLARES_INPUT) ICE__TRY(add_input(self, module.name, each));
    }
    for (const icicle__declaration *each = module.declarations; each; each = each->next) {
        if (each->kind == ICICLE__DECLARES_FEATURE && !self->depth)
            ICE__TRY(add_feature(self, module.name, each, earlier));
        if (each->kind != ICICLE__DECLARES_FUNCTION) continue;
        icicle__name function = {each->name, ICICLE__NAMES_FUNCTION, .syntax = each->function,
                                 .signature = each->signature};
        ICE__TRY(add_name(self->work, contents, function));
        ICE__TRY(check_newest(self, false));
    }
    return NULL;
}

ice_error *icicle__add_module(icicle__work *work, icicle__contents *contents, const char *path,
                              const char *text, const char *folder) {
    loader self = {work, contents};
    const char *given = path ? path : text,
               *copy =
                   ice__arena_text(work->arena, given, strnlen(given, ICICLE__MAX_TEXT_BYTES + 1));
    ICE__NEED(copy);
    ICE__NEED(folder = folder && *folder ? ice__arena_format(work->arena, "%s/", folder) : "");
    ICE__TRY(path ? load_file(&self, copy, NULL) : load_text(&self, NULL, copy, folder));
    return make_lists(work, contents);
}

static ice_error *add_builtins(icicle__work *work, icicle__contents *contents,
                               const icicle__builtin *rows) {
    for (; rows->name; rows++) {
        icicle__name name = {rows->name, ICICLE__NAMES_BUILTIN, .builtin = rows};
        ICE__TRY(icicle__parse_signature(work, &(icicle__source){NULL, rows->signature},
                                         &name.signature));
        ICE__TRY(add_name(work, contents, name));
    }
    return NULL;
}

ice_error *icicle__add_prelude(icicle__work *work, icicle__contents *contents) {
    ICE__TRY(add_builtins(work, contents, icicle__builtin_aggregates));
    ICE__TRY(add_builtins(work, contents, icicle__builtin_functions));
    return icicle__add_module(work, contents, NULL, icicle__prelude, NULL);
}

/* ---- Facts ----------------------------------------------------------------------------------- */

static void release_facts(void *facts) { ice_release(((icicle__facts *)facts)->table); }

static ice_error *name_columns(icicle__work *work, ice_facts_options options,
                               icicle__facts *facts) {
    const char *given[] = {options.entity, options.time, options.tombstone};
    const char *usual[] = {"entity", "time", "tombstone"};
    const char **columns[] = {&facts->entity, &facts->time, &facts->tombstone};
    ice__schema schema;
    ICE__TRY(icicle__schema_of(work, facts->table, &schema));
    for (size_t i = 0; i < ICE__COUNT(columns); i++) {
        const char *name = given[i] ? given[i] : usual[i];
        size_t place = ice__schema_find(schema, name);
        if (place != ICE__NONE)
            *columns[i] = schema.fields[place].name;
        else if (given[i] || columns[i] != &facts->tombstone)
            return ice__error_in(ice__unknown_column(schema, name), "the facts of %s need their %s",
                                 facts->name, usual[i]);
    }
    return ice__error_in(
        icicle__check_times(schema.fields[ice__schema_find(schema, facts->time)], "the times"),
        "the facts of %s", facts->name);
}

ice_error *icicle__add_facts(icicle__work *work, icicle__contents *contents, const char *input,
                             ice_table *table, ice_facts_options options) {
    icicle__facts draft = {ice__arena_text(work->arena, input, strlen(input)), table,
                           .parse_text = options.parse_text, .next = contents->facts};
    icicle__facts *facts =
        draft.name ? ice__arena_copy(work->arena, &draft, 1, sizeof draft) : NULL;
    if (!facts) ice_release(table);
    ICE__NEED(contents->facts = facts);
    ICE__TRY(ice__arena_defer(work->arena, release_facts, facts));
    ICE__TRY(name_columns(work, options, facts));
    ICE__TRY(make_lists(work, contents));
    for (icicle__facts *old = facts->next; old; old = old->next) {
        if (strcmp(old->name, input) != 0) continue;
        ice_release(old->table);
        old->table = NULL;
    }
    return NULL;
}
