/* The readers' paths and options, to and from JSON. */
#include "api/plans/plans.h"
#include "io/fileset/paths.h"
#include "plan/json/document.h"

typedef enum field_kind { FLAG, CHOICE, LETTER, COUNT, TEXT, TEXTS, TYPES } field_kind;

/* A member of an options struct. A list of them ends with one without a name. */
typedef struct field {
    const char *name;
    size_t offset;
    field_kind kind;
} field;

#define FIELD(options, name, kind)                                                                 \
    { #name, offsetof(options, name), kind }

static const field file_fields[] = {
    FIELD(ice_file_options, filename_column, TEXT),
    FIELD(ice_file_options, hive_partitioning, CHOICE),
    FIELD(ice_file_options, append_only, FLAG),
    {0},
};
static const field csv_fields[] = {
    FIELD(ice_csv_options, delimiter, LETTER),
    FIELD(ice_csv_options, header, CHOICE),
    FIELD(ice_csv_options, nullstr, TEXTS),
    FIELD(ice_csv_options, types, TYPES),
    FIELD(ice_csv_options, quote, TEXT),
    FIELD(ice_csv_options, has_skip, FLAG),
    FIELD(ice_csv_options, skip, COUNT),
    FIELD(ice_csv_options, encoding, TEXT),
    FIELD(ice_csv_options, decimal_separator, LETTER),
    FIELD(ice_csv_options, dateformat, TEXT),
    FIELD(ice_csv_options, null_padding, FLAG),
    FIELD(ice_csv_options, keep_empty_rows, FLAG),
    {0},
};
static const field json_fields[] = {FIELD(ice_json_options, encoding, TEXT), {0}};
static const field psv_fields[] = {
    FIELD(ice_psv_options, input, TEXT),
    FIELD(ice_psv_options, type, TEXT),
    FIELD(ice_psv_options, declared, TEXTS),
    FIELD(ice_psv_options, encoding, TEXT),
    {0},
};
static const field no_fields[] = {{0}};

typedef union any_options {
    size_t size;
    ice_csv_options csv;
    ice_json_options json;
    ice_parquet_options parquet;
    ice_psv_options psv;
} any_options;

static const struct format {
    const char *name;
    const field *fields;
    size_t size, files_offset;
} formats[] = {
    {"csv", csv_fields, sizeof(ice_csv_options), offsetof(ice_csv_options, files)},
    {"json", json_fields, sizeof(ice_json_options), offsetof(ice_json_options, files)},
    {"parquet", no_fields, sizeof(ice_parquet_options), offsetof(ice_parquet_options, files)},
    {"psv", psv_fields, sizeof(ice_psv_options), offsetof(ice_psv_options, files)},
    {"chord", psv_fields, sizeof(ice_psv_options), offsetof(ice_psv_options, files)},
};

static const struct format *find_format(const char *name) {
    for (size_t i = 0; name && i < ICE__COUNT(formats); i++)
        if (strcmp(formats[i].name, name) == 0) return &formats[i];
    return NULL;
}

static const ice_file_options **files_of(const struct format *format, any_options *options) {
    return (const ice_file_options **)((char *)options + format->files_offset);
}

/* ---- Writing --------------------------------------------------------------------------------- */

static void put_texts(ice__document *document, cJSON *parent, const char *key,
                      const char *const *texts) {
    cJSON *list = texts && *texts ? ice__put_array(document, parent, key) : NULL;
    for (; list && *texts; texts++) ice__put_text(document, list, NULL, *texts);
}

static void put_types(ice__document *document, cJSON *parent, const ice_column_type *types) {
    cJSON *object = types && types->column ? ice__put_object(document, parent, "types") : NULL;
    for (; object && types->column; types++)
        ice__put_text(document, object, types->column, types->type);
}

/* An option that has its default is left out. */
static void put_field(ice__document *document, cJSON *parent, const field *row, const void *place) {
    const char *key = row->name;
    switch (row->kind) {
    case FLAG: ice__put_flag(document, parent, key, *(const bool *)place); break;
    case CHOICE:
        if (*(const ice_choice *)place)
            ice__put(document, parent, key,
                     cJSON_CreateBool(*(const ice_choice *)place == ICE_YES));
        break;
    case LETTER:
        if (*(const char *)place)
            ice__put_text(document, parent, key, (char[]){*(const char *)place, '\0'});
        break;
    case COUNT:
        if (*(const size_t *)place) ice__put_count(document, parent, key, *(const size_t *)place);
        break;
    case TEXT:
        if (*(const char *const *)place)
            ice__put_text(document, parent, key, *(const char *const *)place);
        break;
    case TEXTS: put_texts(document, parent, key, *(const char *const *const *)place); break;
    case TYPES: put_types(document, parent, *(const ice_column_type *const *)place); break;
    }
}

static void put_fields(ice__document *document, const field *fields, const void *options) {
    for (; options && fields->name; fields++)
        put_field(document, document->root, fields, (const char *)options + fields->offset);
}

/* Paths are made absolute. A pipe cannot be read again, which `*is_spent` says. */
static ice_error *put_paths(ice__document *document, const char *path, const char *const *more,
                            bool *is_spent) {
    ice__arena arena = {0};
    ice_error *error = NULL;
    cJSON *paths = ice__put_array(document, document->root, "paths");
    for (; path && !error; path = more ? *more++ : NULL) {
        ice__root root = {0};
        error = ice__root_make(&arena, path, &root);
        if (!error) ice__put_text(document, paths, NULL, root.location.path);
        *is_spent |= !error && root.is_single && *root.location.path == '/';
    }
    ice__arena_free(&arena);
    return error;
}

static ice_error *note_reader(ice_table *leaf, const struct format *format, const char *path,
                              const void *given) {
    any_options options;
    ICE__TRY(ice__read_options(given, &options, format->size));
    const ice_file_options *files = *files_of(format, &options);
    ice__document document = ice__document_start();
    bool is_spent = false;
    ice__put_text(&document, document.root, "format", format->name);
    ice_error *error = put_paths(&document, path, files ? files->more_paths : NULL, &is_spent);
    put_fields(&document, format->fields, &options);
    put_fields(&document, file_fields, files);
    if (error || is_spent) {
        cJSON_Delete(document.root);
        return error;
    }
    ice__buffer text = {0};
    error = ice__document_finish(&document, &text);
    if (!error) leaf->arguments = ice_binary(text.bytes, text.length);
    ice__buffer_free(&text);
    return error ? error : ice__error_copy(leaf->arguments->error);
}

ice_table *ice__note_reader(ice_table *leaf, const char *format, const char *path,
                            const void *options) {
    ice_error *error = leaf->error ? NULL : note_reader(leaf, find_format(format), path, options);
    if (!error) return leaf;
    ice_release(leaf);
    return ice__table_failed(error);
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* Gives an array's strings, or an object's names and strings in turn, and then two NULLs. Leaves
 * `*out` NULL if there is anything else. */
static ice_error *read_texts(ice__arena *arena, const cJSON *list, bool with_names,
                             const char ***out) {
    if (with_names ? !cJSON_IsObject(list) : !cJSON_IsArray(list)) return NULL;
    const char **texts = NULL, **next = NULL;
    const cJSON *item = NULL;
    ICE__NEW_ZEROED(texts, arena, 2 * (size_t)cJSON_GetArraySize(list) + 2);
    next = texts;
    cJSON_ArrayForEach(item, list) {
        if (!cJSON_IsString(item)) return NULL;
        if (with_names) *next++ = item->string;
        *next++ = item->valuestring;
    }
    *out = texts;
    return NULL;
}

static ice_error *read_field(ice__arena *arena, const field *row, const cJSON *item, void *place) {
    bool fits = cJSON_IsBool(item);
    switch (row->kind) {
    case FLAG: *(bool *)place = cJSON_IsTrue(item); break;
    case CHOICE: *(ice_choice *)place = cJSON_IsTrue(item) ? ICE_YES : ICE_NO; break;
    case LETTER:
        fits = cJSON_IsString(item) && strlen(item->valuestring) == 1;
        if (fits) *(char *)place = *item->valuestring;
        break;
    case COUNT: fits = ice__read_count(item, SIZE_MAX / 2, place); break;
    case TEXT:
        *(const char **)place = cJSON_GetStringValue(item);
        fits = cJSON_IsString(item);
        break;
    case TEXTS:
    case TYPES:
        ICE__TRY(read_texts(arena, item, row->kind == TYPES, place));
        fits = *(void **)place != NULL;
        break;
    }
    return fits ? NULL
                : ice__fail(ICE_MALFORMED, "a reader's \"%s\" has the wrong type", row->name);
}

static ice_error *read_fields(ice__arena *arena, const cJSON *reader, const field *fields,
                              void *options) {
    for (; fields->name; fields++) {
        const cJSON *item = ice__member_of(reader, fields->name);
        if (item) ICE__TRY(read_field(arena, fields, item, (char *)options + fields->offset));
    }
    return NULL;
}

static ice_error *open_reader(ice__arena *arena, ice_connection *connection, const cJSON *reader,
                              ice_table **out) {
    const struct format *format = find_format(ice__text_of(reader, "format"));
    const char **paths = NULL;
    ICE__TRY(read_texts(arena, ice__member_of(reader, "paths"), false, &paths));
    if (!format || !paths || !*paths)
        return ice__fail(ICE_MALFORMED, "a reader needs paths, and a format that Icefold reads");
    ice_file_options files = {paths + 1};
    any_options options = {.csv = {format->size}};
    *files_of(format, &options) = &files;
    ICE__TRY(read_fields(arena, reader, format->fields, &options));
    ICE__TRY(read_fields(arena, reader, file_fields, &files));
    *out = format->fields == csv_fields    ? ice_read_csv(connection, *paths, &options.csv)
           : format->fields == json_fields ? ice_read_json(connection, *paths, &options.json)
           : format->fields == no_fields   ? ice_read_parquet(connection, *paths, &options.parquet)
           : strcmp(format->name, "psv") == 0 ? ice_read_psv(connection, *paths, &options.psv)
                                              : ice_read_chord(connection, *paths, &options.psv);
    return NULL;
}

ice_table *ice__open_reader(ice_connection *connection, const cJSON *reader) {
    ice__arena arena = {0};
    ice_table *table = NULL;
    ice_error *error = open_reader(&arena, connection, reader, &table);
    ice__arena_free(&arena);
    return error ? ice__table_failed(error) : table;
}
