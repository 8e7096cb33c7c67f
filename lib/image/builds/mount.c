#include "image/builds/mount.h"

#include <stdlib.h>

#include "image/builds/file_hash.h"
#include "io/bytes/compression.h"
#include "io/bytes/kinds.h"

/* An option's value is plain, or a list or an object of plain ones. */
#define MOST_OPTION_DEPTH 1

typedef struct named_file {
    const char *name, *path;
} named_file;

struct ice__mount {
    ice__builder *builder;
    const char *format, *path;
    ice_expr *options; /* a list */
    ice__hash recipe;
    named_file *files; /* those directly in the path, if that is a folder */
    size_t file_count;
    ice__formula **tables;
    size_t table_count;
};

/* ---- Options --------------------------------------------------------------------------------- */

static bool is_path(const cJSON *option) {
    return strcmp(option->string, "path") == 0 || strcmp(option->string, "url") == 0;
}

static ice_error *parse_options(ice__arena *arena, const ice__command *command, cJSON **json,
                                cJSON **path) {
    const char *format = command->source;
    if (strcmp(format, "csv") != 0 && strcmp(format, "json") != 0 && strcmp(format, "parquet") != 0)
        return ice__fail(ICE_UNSUPPORTED, "MOUNT reads csv, json or parquet, not \"%s\"", format);
    if (command->has_login)
        return ice__fail(ICE_INVALID, "MOUNT %s takes no user or server, only a path or URL",
                         format);
    ICE__TRY(ice__json_keep(arena, *json = cJSON_ParseWithOpts(command->body, NULL, true)));
    *path = NULL;
    for (cJSON *option = cJSON_IsObject(*json) ? (*json)->child : NULL; option;
         option = option->next) {
        if (is_path(option) && *path) return ice__fail(ICE_INVALID, "MOUNT takes one path");
        if (is_path(option)) *path = option;
    }
    if (cJSON_IsString(*path) && *(*path)->valuestring) return NULL;
    return ice__fail(ICE_INVALID, "the options of MOUNT must be JSON such as {\"path\": \"a.%s\"}",
                     format);
}

/* Gives the command another path in its options. */
static ice_error *rewrite(ice__arena *arena, cJSON *json, cJSON *path, const char *other,
                          ice__command *command) {
    if (ice__is_url(other)) ICE__NEED(other = ice__public_url(arena, other));
    ICE__TRY(ice__check_utf8(other, "the path"));
    if (other != path->valuestring) ICE__NEED(cJSON_SetValuestring(path, other));
    char *printed = cJSON_PrintUnformatted(json);
    ICE__NEED(printed);
    ice_error *error = ice__keep_text(arena, printed, &command->body);
    cJSON_free(printed);
    return error;
}

ice_error *ice__mount_text(ice__arena *arena, const ice__command *command, const char **out) {
    cJSON *json = NULL, *path = NULL;
    ice__command shown = *command;
    ice__buffer text = {0};
    ICE__TRY(parse_options(arena, command, &json, &path));
    *out = command->text;
    if (!ice__is_url(path->valuestring)) return NULL;
    ICE__TRY(rewrite(arena, json, path, path->valuestring, &shown));
    ice__command_format(&shown, &text);
    ICE__NEED(*out = ice__buffer_finish(&text, arena));
    return NULL;
}

/* Gives a value as a literal, and adds it to the hash. */
static ice_expr *literal(const cJSON *value, unsigned depth, ice__hasher *hasher) {
    size_t number = 0;
    if (value->string) ice__hash_text(hasher, value->string);
    if (cJSON_IsString(value)) {
        ice__hash_text(hasher, "text");
        ice__hash_text(hasher, value->valuestring);
        return ice_str(value->valuestring);
    }
    if (cJSON_IsBool(value)) {
        ice__hash_text(hasher, cJSON_IsTrue(value) ? "true" : "false");
        return ice_bool(cJSON_IsTrue(value));
    }
    if (ice__read_count(value, INT32_MAX, &number)) {
        ice__hash_number(hasher, number);
        return ice_i64((int64_t)number);
    }
    if (depth == MOST_OPTION_DEPTH || !(cJSON_IsArray(value) || cJSON_IsObject(value)))
        return ice__expr_failed(ice__fail(ICE_INVALID, "an option of MOUNT is text, a boolean, a "
                                                       "count, or a list or object of those"));
    ice_expr *list = ice_list_of(NULL, 0);
    ice__hash_text(hasher, cJSON_IsArray(value) ? "list" : "object");
    ice__hash_number(hasher, (uint64_t)cJSON_GetArraySize(value));
    for (const cJSON *item = value->child; item; item = item->next) {
        ice_expr *element = literal(item, depth + 1, hasher);
        list = ice__expr_extend(list, item->string ? ice_option(item->string, element) : element);
    }
    return list;
}

static int compare_options(const void *a, const void *b) {
    return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

static void release_options(void *mount) { ice_expr_release(((ice__mount *)mount)->options); }

static ice_error *read_options(ice__mount *self, const cJSON *json) {
    const cJSON **options = NULL;
    size_t count = 0;
    for (const cJSON *option = json->child; option; option = option->next) {
        if (strcmp(option->string, "filename") == 0)
            return ice__fail(ICE_INVALID,
                             "MOUNT takes no \"filename\": paths differ between machines");
        if (!is_path(option)) ICE__APPEND(self->builder->arena, options, count, option);
    }
    if (count) qsort(options, count, sizeof(void *), compare_options);
    ice__hasher hasher = ice__hash_begin("mount");
    ice__hash_number(&hasher, ICE__RECIPE_EDITION);
    ice__hash_text(&hasher, self->format);
    self->options = ice_list_of(NULL, 0);
    for (size_t i = 0; i < count; i++)
        self->options = ice__expr_extend(
            self->options, ice_option(options[i]->string, literal(options[i], 0, &hasher)));
    self->recipe = ice__hash_end(&hasher);
    ICE__TRY(ice__arena_defer(self->builder->arena, release_options, self));
    return ice__error_copy(self->options->error);
}

/* ---- Tables ---------------------------------------------------------------------------------- */

/* A file's name without its folder and its endings. */
static const char *stem_of(ice__arena *arena, const char *path) {
    size_t end = strlen(path);
    while (end && path[end - 1] == '/') end--;
    const char *slash = memrchr(path, '/', end), *name = slash ? slash + 1 : path;
    if (end == strlen(path)) ice__compression_of(path, &end);
    const char *dot = memrchr(name, '.', (size_t)(path + end - name));
    return ice__arena_text(arena, name, (size_t)((dot ? dot : path + end) - name));
}

static ice_error *open_files(const ice__mount *self, const char *path, ice_table **out) {
    const ice__engine *engine = self->builder->engine;
    const char *function = ice__arena_format(self->builder->arena, "read_%s", self->format);
    ICE__NEED(function);
    ice_expr *arguments = ICE_LIST(ice_str(path));
    for (size_t i = 0; i < self->options->count; i++)
        arguments = ice__expr_extend(arguments, ice_expr_retain(self->options->items[i]));
    ice_table *table = arguments->error ? ice__table_failed(ice__error_copy(arguments->error))
                                        : engine->read(engine->connection, function, arguments);
    ice_expr_release(arguments);
    return ice__builder_keep(self->builder, table, out);
}

static bool has_format(const ice__mount *self, const char *file) {
    static const char *const endings[][2] = {
        {"csv", ".csv"},     {"csv", ".tsv"},         {"json", ".json"},    {"json", ".jsonl"},
        {"json", ".ndjson"}, {"parquet", ".parquet"}, {"parquet", ".parq"}, {"parquet", ".pq"}};
    size_t length = 0;
    ice__compression_of(file, &length);
    for (size_t i = 0; i < ICE__COUNT(endings); i++) {
        size_t tail = strlen(endings[i][1]);
        if (strcmp(endings[i][0], self->format) == 0 && length > tail &&
            strncmp(file + length - tail, endings[i][1], tail) == 0)
            return true;
    }
    return false;
}

static ice_error *list_files(ice__mount *self) {
    ice__arena *arena = self->builder->arena;
    ice__listing names;
    struct stat status;
    if (stat(self->path, &status) != 0 || !S_ISDIR(status.st_mode)) return NULL;
    ICE__TRY(ice__folder_list(arena, self->path, &names));
    for (size_t i = 0; i < names.count; i++) {
        if (!has_format(self, names.items[i])) continue;
        named_file file = {stem_of(arena, names.items[i]),
                           ice__arena_format(arena, "%s/%s", self->path, names.items[i])};
        ICE__NEED(file.name);
        ICE__NEED(file.path);
        ICE__APPEND(arena, self->files, self->file_count, file);
    }
    return NULL;
}

ice_error *ice__mount_open(ice__builder *builder, ice__command *command, ice__mount **out) {
    cJSON *json = NULL, *path = NULL;
    ICE__TRY(parse_options(builder->arena, command, &json, &path));
    ICE__NEW(*out, builder->arena, 1);
    ice__mount *self = *out;
    *self = (ice__mount){builder, command->source};
    ICE__TRY(strstr(path->valuestring, "://")
                 ? ice__keep_text(builder->arena, path->valuestring, &self->path)
                 : ice__absolute_path(builder->arena, path->valuestring, &self->path));
    ICE__TRY(read_options(self, json));
    ICE__TRY(list_files(self));
    return rewrite(builder->arena, json, path, self->path, command);
}

ice_error *ice__mount_names(const ice__mount *self, ice__listing *out) {
    ice__arena *arena = self->builder->arena;
    *out = (ice__listing){0};
    for (size_t i = 0; i < self->file_count; i++)
        ICE__APPEND(arena, out->items, out->count, self->files[i].name);
    if (out->count) return NULL;
    const char *name = ice__is_url(self->path) ? ice__public_url(arena, self->path) : self->path;
    ICE__NEED(name);
    ICE__NEED(name = stem_of(arena, name));
    if (strpbrk(name, "*?["))
        return ice__fail(ICE_INVALID, "a glob gives its table no name: say one in place of ALL");
    ICE__APPEND(arena, out->items, out->count, name);
    return NULL;
}

/* Options such as `names` put verbs over the reader. */
static ice__source *source_under(const ice_table *table) {
    while (table->verb) table = table->inputs[0];
    return ice__leaf_source(table);
}

static ice_error *as_it_is(const ice__formula *formula, ice_table *const *operands,
                           ice_table **out) {
    (void)formula;
    *out = ice_retain(*operands);
    return NULL;
}

/* A name that no file has stands for all of them. Beside one that a file has, it must be a slip. */
static ice_error *path_of(const ice__mount *self, const char *name, const char **out) {
    *out = self->path;
    for (size_t i = 0; i < self->file_count; i++) {
        if (strcmp(self->files[i].name, name) != 0) continue;
        if (*out != self->path)
            return ice__fail(ICE_INVALID, "both %s and %s are table \"%s\"", *out,
                             self->files[i].path, name);
        *out = self->files[i].path;
    }
    for (size_t i = 0; self->file_count && i < self->table_count; i++) {
        const ice__formula *other = self->tables[i];
        if ((*out == self->path) != (other->origin == self->path))
            return ice__fail(ICE_INVALID, "%s has no %s file named \"%s\"", self->path,
                             self->format, *out == self->path ? name : other->operands->name);
    }
    return NULL;
}

ice_error *ice__mount_table(ice__mount *self, const char *name, ice__formula **out) {
    ice__builder *builder = self->builder;
    const char *path = NULL;
    ice__operand *files;
    ICE__TRY(path_of(self, name, &path));
    for (size_t i = 0; i < self->table_count; i++) {
        *out = self->tables[i];
        if ((*out)->origin == path) return NULL;
    }
    ICE__NEW_ZEROED(files, builder->arena, 1);
    files->name = name;
    ICE__TRY(open_files(self, path, &files->lazy));
    ice__source *source = source_under(files->lazy);
    ICE__TRY(ice__source_release_with(builder->arena, source));
    ICE__TRY(ice__files_hash(builder->store, source, &files->hash));
    ICE__NEW(*out, builder->arena, 1);
    **out = (ice__formula){self->recipe, files, 1, as_it_is, .origin = path};
    ICE__APPEND(builder->arena, self->tables, self->table_count, *out);
    return NULL;
}

/* A source that cannot be refreshed keeps its files, which ignore appends and notice rewrites. */
ice_error *ice__mount_hold_still(const ice__mount *self) {
    for (size_t i = 0; i < self->table_count; i++) {
        ice__source *source = source_under(self->tables[i]->operands->lazy);
        ice__source_class *still =
            ice__arena_copy(&source->arena, source->methods, 1, sizeof *still);
        if (still) {
            still->refresh = NULL;
            source->methods = still;
        }
        ice__source_release(source);
        ICE__NEED(still);
    }
    return NULL;
}
