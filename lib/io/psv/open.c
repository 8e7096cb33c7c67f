/* PSV facts and chords as a format of file sets. Their types are declared, so nothing is a guess.
 */
#include "io/psv/psv.h"
#include "io/psv/reading.h"

enum { SAMPLE_BYTES = 4096 };

static const bool wanted = true, unwanted = false;

static unsigned readings_of(const ice__type *type) {
    switch (type->kind) {
    case ICE__BOOL: return ICE__READS_AS_BOOL;
    case ICE__INT64: return ICE__READS_AS_INT64;
    case ICE__FLOAT64: return ICE__READS_AS_FLOAT64;
    case ICE__DATE: return ICE__READS_AS_DATE;
    case ICE__TIMESTAMP: return type->unit == ICE__MICROSECONDS ? ICE__READS_AS_TIMESTAMP : 0;
    case ICE__LIST: return ICE__READS_AS_LIST;
    case ICE__STRUCT: return ICE__READS_AS_STRUCT;
    default: return 0;
    }
}

static ice_error *make_shape(ice__arena *arena, const ice__type *type, ice__shape *out) {
    *out = (ice__shape){.readings = readings_of(type)};
    if (!out->readings && type->kind != ICE__STRING)
        return ice__fail(ICE_UNSUPPORTED,
                         "a PSV value cannot hold the type %s: only int64, float64, boolean, "
                         "string, date, timestamp, and arrays and structs of those",
                         ice__type_name(arena, type));
    ice__shape *children;
    ICE__NEW(children, arena, type->children.count);
    for (size_t i = 0; i < type->children.count; i++) {
        ICE__TRY(make_shape(arena, type->children.fields[i].type, &children[i]));
        children[i].first_at = i;
    }
    /* Attached last to first, so that `fields` is an array as well as a list. */
    for (size_t i = type->children.count; type->kind == ICE__STRUCT && i-- > 0;)
        ice__shape_attach(out, &children[i]);
    if (type->kind == ICE__LIST) out->item = children;
    return NULL;
}

static const char *without_namespace(const char *name) {
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

static ice_error *add_input(ice__psv_settings *self, const char *name, const bool *is_wanted,
                            ice__digest *identity) {
    const char *forms[] = {name, without_namespace(name)};
    for (size_t i = 0; i < ICE__COUNT(forms); i++) {
        ICE__TRY(
            ice__memo_put(&self->inputs, ice__digest_of(forms[i], strlen(forms[i])), is_wanted));
    }
    ice__digest_text(identity, name);
    return NULL;
}

static ice_error *make_schema(ice__arena *arena, ice__psv_settings *self) {
    const ice__field whole[] = {{"entity", ICE__TYPE(STRING)},
                                {"time", ICE__TYPE(TIMESTAMP)},
                                {"tombstone", ICE__TYPE(BOOL)},
                                {"value", self->type}};
    self->is_record = self->type->kind == ICE__STRUCT;
    for (size_t i = 0; i < ICE__COUNT(whole); i++)
        self->is_record &= ice__schema_find(self->type->children, whole[i].name) == ICE__NONE;
    ice__schema values =
        self->is_record ? self->type->children : (ice__schema){&whole[ICE__PSV_FIRST_VALUE], 1};
    self->schema.count = ICE__PSV_FIRST_VALUE + values.count;
    ice__field *fields;
    ICE__NEW(fields, arena, self->schema.count);
    for (size_t i = 0; i < self->schema.count; i++)
        fields[i] = i < ICE__PSV_FIRST_VALUE ? whole[i] : values.fields[i - ICE__PSV_FIRST_VALUE];
    self->schema.fields = fields;
    return NULL;
}

static ice_error *keep_options(ice__arena *arena, const void *options, ice__digest *identity,
                               const void **out) {
    static const ice__field chord[] = {{"entity", ICE__TYPE(STRING)}, {"date", ICE__TYPE(DATE)}};
    const ice_psv_options *given = options;
    ice__psv_settings *self;
    ICE__NEW(self, arena, 1);
    *self = (ice__psv_settings){.inputs.arena = arena, .schema = {chord, ICE__COUNT(chord)}};
    *out = self;
    if (!given) return NULL;

    const char *input = without_namespace(given->input);
    ICE__NEED(self->input = ice__arena_text(arena, input, strlen(input)));
    self->is_bare = input == given->input;
    self->refuses_others = given->declared != NULL;
    for (const char *const *name = given->declared; name && *name; name++)
        ICE__TRY(add_input(self, *name, &unwanted, identity));
    ICE__TRY(add_input(self, given->input, &wanted, identity));
    ice__digest_number(identity, self->refuses_others);

    ICE__TRY(ice__type_parse(arena, given->type, &self->type));
    ice__type_digest(identity, self->type);
    ICE__TRY(make_shape(arena, self->type, &self->shape));
    return make_schema(arena, self);
}

static ice_error *open_part(ice__worker *worker, ice__part *part) {
    (void)worker;
    const ice__psv_settings *settings = part->options;
    const char **names;
    ICE__NEW(names, &part->arena, settings->schema.count);
    for (size_t i = 0; i < settings->schema.count; i++) names[i] = settings->schema.fields[i].name;
    part->names = names;
    part->column_count = settings->schema.count;

    char sample[SAMPLE_BYTES];
    uint64_t size = ice__file_size(part->file) - part->start;
    size_t length = ICE__MIN(size, sizeof sample), lines = 1;
    ICE__TRY(ice__file_read(part->file, part->start, length, sample));
    for (size_t i = 0; i < length; i++) lines += sample[i] == '\n';
    part->estimated_rows = (double)size * (double)lines / (double)(length + 1);

    const size_t fields = settings->input ? ICE__PSV_FACT_FIELDS : ICE__PSV_CHORD_FIELDS;
    ice__csv_layout *layout;
    ICE__NEW(layout, &part->arena, 1);
    *layout = (ice__csv_layout){.file = part->file,
                                .dialect.delimiter = '|',
                                .crlf = memmem(sample, length, "\r\n", 2) != NULL,
                                .field_count = fields,
                                .fewest_fields = fields,
                                .usual_fields = fields,
                                .data_offset = part->start,
                                .row_bytes = length / lines};
    part->state = layout;
    return NULL;
}

static ice_error *type_column(ice__arena *arena, const ice__sighting *sightings, size_t count,
                              ice__typing *out) {
    (void)arena, (void)count;
    const ice__psv_settings *settings = sightings->part->options;
    *out = (ice__typing){settings->schema.fields[sightings->column].type};
    return NULL;
}

static ice__reading reading_of(const ice__part_scan *scan) {
    return (ice__reading){{scan->part->start}, .is_firm = true, .is_divisible = true};
}

static const ice__format format = {
    .name = "psv",
    .endings = (const char *const[]){".psv", NULL},
    .is_text = true,
    .has_fixed_columns = true,
    .keep_options = keep_options,
    .open = open_part,
    .type_column = type_column,
    .scan = ice__psv_scan,
    .reading = reading_of,
};

ice_error *ice__psv_open(ice__run *run, const char *path, const ice_psv_options *options,
                         ice__source **out) {
    if (!options->input || !*options->input || !options->type)
        return ice__fail(ICE_INVALID, "reading PSV facts needs an input and its type");
    const ice__fileset_request request = {&format, options, path, options->files,
                                          options->encoding};
    return ice__fileset_open(run, &request, out);
}

ice_error *ice__chord_open(ice__run *run, const char *path, const ice_psv_options *options,
                           ice__source **out) {
    const ice__fileset_request request = {&format, NULL, path, options->files, options->encoding};
    return ice__fileset_open(run, &request, out);
}
