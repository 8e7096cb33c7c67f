#include "api/sql.h"
#include "lang/sql/sql.h"
#include "lang/sql/tokens.h"
#include "plan/shorthand.h"

typedef enum file_format { CSV, JSON, PARQUET, UNKNOWN } file_format;

typedef struct reading {
    ice_connection *connection;
    ice__arena arena;
    file_format format;
    ice__buffer paths, nulls, names, types; /* of texts; a type follows its column's name */
    ice_file_options files;
    ice_csv_options csv;
    bool all_text;
} reading;

static size_t text_count(const ice__buffer *list) { return list->length / sizeof(char *); }
static const char **texts_of(const ice__buffer *list) { return (const char **)list->bytes; }
static void add_text(ice__buffer *list, const char *text) {
    ice__buffer_append(list, (const void *)&text, sizeof text);
}

/* Python passes a list as a call of "array". */
static bool is_list(const ice_expr *value) {
    return value->kind == ICE__EXPR_LIST || ice__expr_calls(value, "array");
}

static ice_error *add_texts(const ice_expr *value, const char *what, ice__buffer *list) {
    for (size_t i = 0; i < (is_list(value) ? value->count : 1); i++) {
        const char *text = NULL;
        ICE__TRY(ice__expr_text(is_list(value) ? value->items[i] : value, what, &text));
        if (!text) return ice__fail(ICE_INVALID, "%s is NULL", what);
        add_text(list, text);
    }
    return ice__buffer_check(list);
}

static ice_error *add_types(reading *self, const ice_expr *value, bool names_too) {
    for (size_t i = 0; i < ICE__MAX(value->count, 1); i++) {
        const char *type = "";
        if (!value->count || value->items[i]->kind != ICE__EXPR_OPTION)
            return ice__fail(ICE_INVALID, "needs names and types, such as {'id': 'BIGINT'}");
        ICE__TRY(ice__expr_text(value->items[i]->items[0], "a type", &type));
        ICE__NEED(type = ice__sql_type_spelling(&self->arena, type));
        add_text(&self->types, value->items[i]->name);
        add_text(&self->types, type);
        if (names_too) add_text(&self->names, value->items[i]->name);
    }
    return ice__buffer_check(&self->names);
}

/* As in DuckDB, 1 and 0 will do. */
static ice_error *read_flag(const ice_expr *value, bool *out) {
    bool is_integer = value->kind == ICE__EXPR_LITERAL && value->value.type->kind == ICE__INT64;
    if (is_integer) *out = *(const int64_t *)value->value.values != 0;
    return is_integer ? NULL : ice__expr_bool(value, "its value", out);
}

static ice_error *read_choice(const ice_expr *value, ice_choice *out) {
    bool flag = false;
    ICE__TRY(read_flag(value, &flag));
    *out = flag ? ICE_YES : ICE_NO;
    return NULL;
}

static ice_error *read_character(const ice_expr *value, char *out) {
    const char *text = "";
    ICE__TRY(ice__expr_text(value, "its value", &text));
    if (strcmp(text, "\\t") == 0) text = "\t";
    *out = *text;
    return strlen(text) == 1 ? NULL : ice__fail(ICE_INVALID, "needs one ASCII character");
}

static ice_error *read_skip(const ice_expr *value, ice_csv_options *csv) {
    int64_t lines = 0;
    ICE__TRY(ice__expr_integer(value, "its value", &lines));
    csv->has_skip = true;
    csv->skip = (size_t)lines;
    return lines < 0 ? ice__fail(ICE_INVALID, "cannot be negative") : NULL;
}

static ice_error *no_such_option(void) { return ice__fail(ICE_INVALID, "there is no such option"); }

static ice_error *take_csv_option(reading *self, const char *name, const ice_expr *value) {
    ice_csv_options *csv = &self->csv;
    if (ice__sql_among(name, "delim sep delimiter")) return read_character(value, &csv->delimiter);
    if (ice__sql_among(name, "decimal_separator"))
        return read_character(value, &csv->decimal_separator);
    if (ice__sql_among(name, "header")) return read_choice(value, &csv->header);
    if (ice__sql_among(name, "nullstr")) return add_texts(value, "its value", &self->nulls);
    if (ice__sql_among(name, "names column_names")) return add_texts(value, "a name", &self->names);
    if (ice__sql_among(name, "types dtypes column_types columns"))
        return add_types(self, value, ice__sql_among(name, "columns"));
    if (ice__sql_among(name, "quote")) return ice__expr_text(value, "its value", &csv->quote);
    if (ice__sql_among(name, "dateformat timestampformat"))
        return ice__expr_text(value, "its value", &csv->dateformat);
    if (ice__sql_among(name, "skip")) return read_skip(value, csv);
    if (ice__sql_among(name, "null_padding")) return read_flag(value, &csv->null_padding);
    if (ice__sql_among(name, "keep_empty_rows")) return read_flag(value, &csv->keep_empty_rows);
    return ice__sql_among(name, "all_varchar") ? read_flag(value, &self->all_text)
                                               : no_such_option();
}

static ice_error *take_option(reading *self, const char *name, const ice_expr *value) {
    bool flag = true;
    /* Every value decides a type, as with DuckDB's sample_size of -1. */
    if (ice__sql_among(name, "sample_size")) return NULL;
    if (ice__sql_among(name, "hive_partitioning"))
        return read_choice(value, &self->files.hive_partitioning);
    if (ice__sql_among(name, "append_only")) return read_flag(value, &self->files.append_only);
    if (ice__sql_among(name, "encoding") && self->format != PARQUET)
        return ice__expr_text(value, "its value", &self->csv.encoding);
    if (ice__sql_among(name, "union_by_name auto_detect")) {
        ICE__TRY(read_flag(value, &flag));
        return flag ? NULL : ice__fail(ICE_UNSUPPORTED, "can only be true");
    }
    if (!ice__sql_among(name, "filename"))
        return self->format == CSV ? take_csv_option(self, name, value) : no_such_option();
    if (value->kind == ICE__EXPR_LITERAL && value->value.type->kind == ICE__STRING)
        return ice__expr_text(value, "its value", &self->files.filename_column);
    ICE__TRY(read_flag(value, &flag));
    self->files.filename_column = flag ? "filename" : NULL;
    return NULL;
}

static file_format format_of_path(const char *path) {
    static const char *const endings[] = {"csv tsv txt", "json jsonl ndjson", "parquet pq"};
    size_t end = strstr(path, "://") ? strcspn(path, "?#") : strlen(path);
    for (const char *dot; (dot = memrchr(path, '.', end)); end = (size_t)(dot - path)) {
        char ending[sizeof "parquet"] = "";
        size_t length = end - (size_t)(dot + 1 - path);
        if (length < sizeof ending) memcpy(ending, dot + 1, length);
        for (file_format format = CSV; format < UNKNOWN; format++)
            if (ice__sql_among(ending, endings[format])) return format;
        if (!ice__sql_among(ending, "gz zst")) break;
    }
    return UNKNOWN;
}

static ice_error *take_arguments(reading *self, const char *function, const ice_expr *arguments) {
    static const char *const functions[] = {"read_csv read_csv_auto",
                                            "read_json read_json_auto read_ndjson read_ndjson_auto",
                                            "read_parquet"};
    for (size_t i = 0; ice__expr_argument(arguments, i); i++)
        ICE__TRY(add_texts(ice__expr_argument(arguments, i), "a path", &self->paths));
    if (!self->paths.length) return ice__fail(ICE_INVALID, "%s needs a path", function);
    while (self->format < UNKNOWN && !ice__sql_among(function, functions[self->format]))
        self->format++;
    if (ice__sql_among(function, "read") &&
        (self->format = format_of_path(*texts_of(&self->paths))) == UNKNOWN)
        return ice__fail(
            ICE_INVALID,
            "the path's ending names no format; use read_csv, read_json or read_parquet");
    if (self->format == UNKNOWN)
        return ice__fail(ICE_UNSUPPORTED, "Icefold has no function \"%s\"", function);
    for (size_t i = 0; i < arguments->count; i++) {
        const ice_expr *option = arguments->items[i];
        if (option->kind == ICE__EXPR_OPTION)
            ICE__TRY(ice__error_in(take_option(self, option->name, option->items[0]), "%s: %s",
                                   function, option->name));
    }
    add_text(&self->paths, NULL);
    add_text(&self->nulls, NULL);
    ICE__TRY(ice__buffer_check(&self->paths));
    self->files.more_paths = texts_of(&self->paths) + 1;
    self->csv.nullstr = texts_of(&self->nulls);
    return ice__buffer_check(&self->nulls);
}

/* ---- CSV ------------------------------------------------------------------------------------- */

static const char *declared_type(const reading *self, const char *name) {
    for (size_t i = 0; i < text_count(&self->types); i += 2)
        if (strcmp(texts_of(&self->types)[i], name) == 0) return texts_of(&self->types)[i + 1];
    return self->all_text ? "string" : NULL;
}

/* The reader has only the widest type of each kind. A column of another is cast from one of those.
 */
static const char *type_to_read(const char *type) {
    if (ice__sql_among(type, "int8 int16 int32 int64 uint8 uint16 uint32")) return "int64";
    if (ice__sql_among(type, "float32 float64")) return "float64";
    bool is_read = ice__sql_among(type, "boolean date timestamp") ||
                   strcmp(type, "timestamp('UTC')") == 0 || strstr(type, "decimal(") == type;
    return is_read ? type : "string";
}

static ice_table *open_csv(reading *self, ice__buffer *types) {
    ice__expr_list casts = {0};
    for (size_t i = 0; i + 1 < text_count(types); i += 2) {
        const char *name = texts_of(types)[i], *type = texts_of(types)[i + 1];
        if (strcmp(texts_of(types)[i + 1] = type_to_read(type), type) != 0)
            ice__expr_list_add(&casts, ice_as(name, ice_cast(ice_col(name), type)));
    }
    add_text(types, NULL);
    add_text(types, NULL);
    self->csv.types = (const ice_column_type *)types->bytes;
    ice_table *table = types->failed
                           ? ice__table_failed(ice__out_of_memory())
                           : ice_read_csv(self->connection, *texts_of(&self->paths), &self->csv);
    ice_expr *all = ice__expr_list_finish(&casts);
    if (all->count || all->error) return ice_mutate(table, all);
    ice_expr_release(all);
    return table;
}

/* New names go by position, and types by the new names, so the file is opened once for its own. */
static ice_table *open_renamed_csv(reading *self) {
    ice_csv_options plain = self->csv;
    plain.files = &(ice_file_options){self->files.more_paths, .hive_partitioning = ICE_NO};
    ice_table *first = ice_read_csv(self->connection, *texts_of(&self->paths), &plain);
    ice__relation *checked = NULL;
    ice_error *error = ice__table_check(first, &checked);
    ice_release(first);
    if (error) return ice__table_failed(error);
    size_t count = checked->node->schema.count, named = text_count(&self->names);
    ice__buffer types = {0};
    ice__expr_list renames = {0};
    for (size_t i = 0; i < count; i++) {
        const char *own = checked->node->schema.fields[i].name,
                   *name = i < named ? texts_of(&self->names)[i] : own;
        if (i < named) ice__expr_list_add(&renames, ice_as(name, ice_col(own)));
        if (!declared_type(self, name)) continue;
        add_text(&types, own);
        add_text(&types, declared_type(self, name));
    }
    ice_table *table = named > count
                           ? ice__table_failed(ice__fail(
                                 ICE_INVALID, "there are %zu names for %zu columns", named, count))
                           : open_csv(self, &types);
    ice__buffer_free(&types);
    ice__relation_release(checked);
    return ice_verb("rename", table, NULL, ice__expr_list_finish(&renames));
}

static ice_table *open_files(reading *self) {
    const char *path = *texts_of(&self->paths);
    if (self->format == JSON)
        return ice_read_json(
            self->connection, path,
            &(ice_json_options){sizeof(ice_json_options), self->csv.encoding, &self->files});
    if (self->format == PARQUET)
        return ice_read_parquet(self->connection, path,
                                &(ice_parquet_options){sizeof(ice_parquet_options), &self->files});
    return self->names.length || self->all_text ? open_renamed_csv(self)
                                                : open_csv(self, &self->types);
}

ice_table *ice__read_by_name(ice_connection *connection, const char *function,
                             const ice_expr *arguments) {
    reading self = {connection, .csv = {sizeof self.csv, .files = &self.files}};
    ice_error *error = take_arguments(&self, function, arguments);
    if (!error) error = ice__buffer_check(&self.types);
    ice_table *table = error ? ice__table_failed(error) : open_files(&self);
    ice__buffer *lists[] = {&self.paths, &self.nulls, &self.names, &self.types};
    for (size_t i = 0; i < ICE__COUNT(lists); i++) ice__buffer_free(lists[i]);
    ice__arena_free(&self.arena);
    return table;
}
