#include "io/csv/options.h"

#include <math.h>

#include "column/infer.h"

#define NAMES_IN_MESSAGE 20

bool ice__csv_can_be_syntax(char c) {
    return (unsigned char)c < 0x80 && c != '\n' && c != '\r' && !ice__is_digit(c);
}

static ice_error *check_characters(const ice_csv_options *given) {
    const char *quote = given->quote ? given->quote : "\"";
    if (!ice__csv_can_be_syntax(given->delimiter))
        return ice__fail(ICE_INVALID, "delim= takes one ASCII character, not a digit or line end");
    if (strlen(quote) > 1 || !ice__csv_can_be_syntax(*quote) || *quote == ' ')
        return ice__fail(ICE_INVALID, "quote= takes one ASCII character, not a digit, space or "
                                      "line end; or \"\" for no quoting");
    if (*quote && *quote == given->delimiter)
        return ice__fail(ICE_INVALID, "delim= and quote= must differ");
    char mark = given->decimal_separator;
    if (mark && mark != '.' && mark != ',')
        return ice__fail(ICE_INVALID, "decimal_separator= takes \".\" or \",\"");
    return NULL;
}

static ice_error *keep_nulls(ice__arena *arena, const char *const *given, ice__csv_settings *out) {
    while (given && given[out->null_count]) out->null_count++;
    ice__string *nulls;
    ice__csv_sentinel *sentinels;
    ICE__NEW(nulls, arena, out->null_count);
    ICE__NEW_ZEROED(sentinels, arena, out->null_count);
    out->nulls = nulls;
    out->sentinels = sentinels;

    for (size_t i = 0; given && given[i]; i++) {
        size_t length = strlen(given[i]);
        char *text = ice__arena_text(arena, given[i], length);
        char *number = ice__arena_text(arena, given[i], length);
        if (!text || !number) return ice__out_of_memory();
        nulls[i] = ice__string_from(text, length);

        char *comma = strchr(number, ',');
        if (comma) *comma = '.';
        ice__csv_sentinel *sentinel = &sentinels[out->sentinel_count];
        sentinel->is_integer = ice__parse_int64(number, length, &sentinel->integer);
        out->sentinel_count +=
            ice__parse_double(number, length, &sentinel->real) && isfinite(sentinel->real);

        out->has_padded_null |= strchr(text, ' ') != NULL;
        bool truth;
        ice__moment moment;
        out->has_typed_null |=
            ice__parse_bool(text, length, &truth) || ice__parse_moment(text, length, &moment);
    }
    return NULL;
}

static bool can_be_declared(const ice__type *type) {
    static const ice__kind kinds[] = {ICE__STRING,  ICE__BOOL,    ICE__INT64,
                                      ICE__FLOAT64, ICE__DECIMAL, ICE__DATE};
    for (size_t i = 0; i < ICE__COUNT(kinds); i++)
        if (type->kind == kinds[i]) return true;
    return ice__type_equal(type, ICE__TYPE(TIMESTAMP)) ||
           ice__type_equal(type, ice__type_of_readings(ICE__READS_AS_INSTANT));
}

static ice_error *keep_types(ice__arena *arena, const ice_column_type *given, ice__schema *out) {
    size_t count = 0;
    while (given && given[count].column) count++;
    ice__field *fields;
    ICE__NEW(fields, arena, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = given[i].column, *type = given[i].type ? given[i].type : "";
        if (ice__schema_find((ice__schema){fields, i}, name) != ICE__NONE)
            return ice__fail(ICE_INVALID, "types= names the column \"%s\" twice", name);
        ICE__NEED(fields[i].name = ice__arena_text(arena, name, strlen(name)));
        ICE__TRY(ice__error_in(ice__type_parse(arena, type, &fields[i].type),
                               "types= for column \"%s\"", name));
        if (!can_be_declared(fields[i].type))
            return ice__fail(ICE_INVALID,
                             "types= gives column \"%s\" the type %s, but takes only string, "
                             "boolean, int64, double, decimal(p,s), date and timestamp; cast the "
                             "column after reading it",
                             name, type);
    }
    *out = (ice__schema){fields, count};
    return NULL;
}

static ice_error *keep_dateformat(ice__arena *arena, const char *text, ice__csv_settings *out) {
    if (!text) return NULL;
    ice__time_format *format;
    ICE__NEW(format, arena, 1);
    out->dateformat = format;
    ICE__TRY(
        ice__error_in(ice__time_format_compile(arena, text, strlen(text), format), "dateformat="));
    if (format->has_date) return NULL;
    return ice__fail(ICE_INVALID,
                     "dateformat= \"%s\" has no year, month or day, such as %%d/%%m/%%Y", text);
}

static void digest_settings(ice__digest *digest, const ice__csv_settings *settings) {
    const uint64_t numbers[] = {(uint8_t)settings->delimiter,
                                (uint8_t)settings->quote,
                                (uint8_t)settings->decimal_mark,
                                settings->header,
                                settings->has_skip,
                                settings->skip,
                                settings->null_padding,
                                settings->keep_empty_rows,
                                settings->null_count};
    ice__digest_bytes(digest, numbers, sizeof numbers);
    for (size_t i = 0; i < settings->null_count; i++)
        ice__digest_bytes(digest, ice__string_bytes(&settings->nulls[i]),
                          settings->nulls[i].length);
    ice__schema_digest(digest, settings->declared);
}

ice_error *ice__csv_keep_options(ice__arena *arena, const void *options, ice__digest *identity,
                                 const void **out) {
    const ice_csv_options *given = options;
    ICE__TRY(check_characters(given));
    ice__csv_settings *settings;
    ICE__NEW(settings, arena, 1);
    *settings = (ice__csv_settings){
        .delimiter = given->delimiter,
        .quote = *(given->quote ? given->quote : "\""),
        .decimal_mark = given->decimal_separator,
        .header = given->header,
        .has_skip = given->has_skip || given->skip,
        .skip = given->skip,
        .null_padding = given->null_padding,
        .keep_empty_rows = given->keep_empty_rows,
    };
    ICE__TRY(keep_nulls(arena, given->nullstr, settings));
    ICE__TRY(keep_types(arena, given->types, &settings->declared));
    ICE__TRY(keep_dateformat(arena, given->dateformat, settings));
    digest_settings(identity, settings);
    ice__digest_text(identity, given->dateformat);
    *out = settings;
    return NULL;
}

ice_error *ice__csv_declare_texts(ice__arena *arena, const void *wanted, ice__schema stored,
                                  ice__digest *identity, const void **options) {
    ice__csv_settings settings = *(const ice__csv_settings *)*options;
    size_t count = settings.declared.count;
    ice__field *fields;
    ICE__NEW(fields, arena, count + stored.count);
    for (size_t i = 0; i < count; i++) fields[i] = settings.declared.fields[i];
    for (size_t i = 0; i < stored.count; i++) {
        const char *name = stored.fields[i].name;
        if (!((const bool *)wanted)[i] || ice__csv_declared_type(&settings, name)) continue;
        ICE__NEED(name = ice__arena_text(arena, name, strlen(name)));
        fields[count++] = (ice__field){name, ICE__TYPE(STRING)};
    }
    if (count == settings.declared.count) return NULL;
    settings.declared = (ice__schema){fields, count};
    ice__schema_digest(identity, settings.declared);
    ICE__NEED(*options = ice__arena_copy(arena, &settings, 1, sizeof settings));
    return NULL;
}

static ice_error *fail_unknown(const char *name, ice__schema schema) {
    ice__buffer names = {0};
    for (size_t i = 0; i < ICE__MIN(schema.count, NAMES_IN_MESSAGE); i++)
        ice__buffer_format(&names, "%s\"%s\"", i ? ", " : "", schema.fields[i].name);
    ice_error *error =
        ice__fail(ICE_INVALID, "types= names the column \"%s\", but the columns are %s%s", name,
                  ice__buffer_text(&names), schema.count > NAMES_IN_MESSAGE ? ", ..." : "");
    ice__buffer_free(&names);
    return error;
}

ice_error *ice__csv_check_declared(const void *options, ice__schema schema) {
    const ice__csv_settings *settings = options;
    for (size_t i = 0; i < settings->declared.count; i++) {
        const char *name = settings->declared.fields[i].name;
        if (ice__schema_find(schema, name) == ICE__NONE) return fail_unknown(name, schema);
    }
    return NULL;
}

const ice__type *ice__csv_declared_type(const ice__csv_settings *settings, const char *name) {
    size_t index = ice__schema_find(settings->declared, name);
    return index == ICE__NONE ? NULL : settings->declared.fields[index].type;
}
