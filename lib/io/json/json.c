/* JSON and JSON Lines as a format of file sets. */
#include "io/json/json.h"

#include "column/utf8.h"
#include "io/formats.h"
#include "io/text.h"

enum { OFFSET_BITS = 44, EXCERPT_BYTES = 40 };

static const ice__shape *shape_of(ice__sighting sighting) {
    return ((const ice__json_file *)sighting.part->state)->columns[sighting.column];
}

static ice_error *type_column(ice__arena *arena, const ice__sighting *sightings, size_t count,
                              ice__typing *out) {
    ice__shape_merger merger = {arena, {.arena = arena}};
    ice__shape *merged = NULL;
    for (size_t i = 0; i < count; i++)
        ICE__TRY(
            ice__shape_merge(&merger, &merged, shape_of(sightings[i]), (uint64_t)i << OFFSET_BITS));
    out->detail = merged;
    return ice__shape_type(arena, merged, &out->type);
}

/* Quotes the beginning of the value at `offset`, and says where it is. */
static ice_error *describe_value(ice__file *file, uint64_t offset, ice__buffer *out) {
    char text[EXCERPT_BYTES + 1] = {0};
    uint64_t line = 0;
    ICE__TRY(
        ice__file_read(file, offset, ICE__MIN(ice__file_size(file) - offset, EXCERPT_BYTES), text));
    ICE__TRY(ice__text_line(file, offset, &line));
    size_t length = *text == '"' ? 1 + strcspn(text + 1, "\"") : strcspn(text, ",]} \t\r\n");
    length = ice__utf8_valid_length(ICE__PORTABLE, text, length + (text[length] == '"'));
    const char *container = *text == '{' ? "an object" : *text == '[' ? "an array" : NULL;
    ice__buffer_format(out, "%.*s on line %llu of %s", container ? EXCERPT_BYTES : (int)length,
                       container ? container : text, (unsigned long long)line,
                       ice__file_name(file));
    return NULL;
}

static void explain_type(ice__run *run, const ice__sighting *sightings, size_t count,
                         ice__buffer *out) {
    (void)run;
    unsigned readings = ICE__ONLY_NULLS;
    for (size_t i = 0; i < count; i++) {
        const ice__shape *shape = shape_of(sightings[i]);
        if (readings & shape->readings) {
            readings &= shape->readings;
            continue;
        }
        uint64_t offset = 0;
        for (unsigned j = 0; j < ICE__JSON_READINGS; j++)
            if (readings >> j & 1) offset = ICE__MAX(offset, shape->lost_at[j]);
        ice_error_free(describe_value(sightings[i].part->file, offset, out));
        return;
    }
}

/* Fields are listed in no order, so their digests are summed. */
static ice__digest digest_shape(const ice__shape *shape, bool *is_firm) {
    ice__digest digest = {shape->readings}, fields = {0};
    *is_firm &= shape->readings != ICE__ONLY_NULLS;
    ice__digest_text(&digest, shape->name);
    if (shape->item) ice__digest_add(&digest, digest_shape(shape->item, is_firm));
    for (const ice__shape *field = shape->fields; field; field = field->next) {
        ice__digest one = digest_shape(field, is_firm);
        fields = (ice__digest){fields.low + one.low, fields.high + one.high};
    }
    ice__digest_add(&digest, fields);
    return digest;
}

static ice__reading reading_of(const ice__part_scan *scan) {
    bool in_array = ((const ice__json_file *)scan->part->state)->division.in_array;
    ice__reading reading = {{in_array, scan->part->start}, true, !in_array};
    for (size_t i = 0; i < scan->known_count; i++)
        ice__digest_text(&reading.digest, scan->known[i]);
    for (size_t i = 0; i < scan->scan.column_count; i++)
        ice__digest_add(&reading.digest, digest_shape(scan->typings[i].detail, &reading.is_firm));
    return reading;
}

static const ice__format json_format = {
    .name = "json",
    .endings = (const char *const[]){".json", ".jsonl", ".ndjson", NULL},
    .is_text = true,
    .has_late_columns = true,
    .open = ice__json_sample,
    .type_column = type_column,
    .scan = ice__json_scan,
    .confirm = ice__json_confirm,
    .reading = reading_of,
    .explain_type = explain_type,
};

ice_error *ice__json_open(ice__run *run, const char *path, const ice_json_options *options,
                          ice__source **out) {
    ice__fileset_request request = {&json_format, NULL, path, options->files, options->encoding};
    return ice__fileset_open(run, &request, out);
}
