#include "image/objects/reader.h"

#include "base/lists.h"
#include "image/objects/stand_ins.h"
#include "io/parquet/prune.h"
#include "io/parquet/scan.h"

typedef struct options {
    ice__schema schema, stored;
    const char **names;
    bool is_ordered;
} options;

static ice_error *keep_options(ice__arena *arena, const void *given, ice__digest *identity,
                               const void **out) {
    const ice__object_set *set = given;
    options *kept;
    ICE__NEW(kept, arena, 1);
    kept->is_ordered = set->is_ordered;
    ICE__TRY(ice__schema_copy(arena, set->schema, &kept->schema));
    ICE__TRY(ice__stored_schema(arena, kept->schema, &kept->stored));
    ICE__NEW(kept->names, arena, set->schema.count);
    for (size_t i = 0; i < set->schema.count; i++) kept->names[i] = kept->schema.fields[i].name;
    *identity = set->identity;
    ice__schema_digest(identity, set->schema);
    *out = kept;
    return NULL;
}

/* Parquet has no seconds, so the scan casts those back from milliseconds. */
static bool is_stored_as(const ice__type *wanted, const ice__type *found) {
    if (!ice__is_nested(wanted)) {
        ice__type expected = *wanted;
        if (wanted->kind == ICE__TIMESTAMP)
            expected.unit = ICE__MAX(wanted->unit, ICE__MILLISECONDS);
        return ice__type_equal(&expected, found);
    }
    bool is_same = wanted->kind == found->kind && wanted->children.count == found->children.count;
    for (size_t i = 0; is_same && i < wanted->children.count; i++)
        is_same = is_stored_as(wanted->children.fields[i].type, found->children.fields[i].type);
    return is_same;
}

static ice_error *open_part(ice__worker *worker, ice__part *part) {
    (void)worker;
    const options *table = part->options;
    const char *path = ice__file_path(part->file);
    char digits[ICE__DIGEST_TEXT_SIZE] = "";
    ice__digest name = {0};
    memcpy(digits, strrchr(path, '/') + 1, sizeof digits - 1);
    (void)ice__digest_parse(digits, &name);
    ice__sealed_file *file;
    ICE__NEW(file, &part->arena, 1);
    ICE__TRY(ice__object_open(&part->arena, part->file, name, file));
    if (!is_stored_as(&(ice__type){ICE__STRUCT, .children = table->stored},
                      file->parquet.schema.root.type))
        return ice__damaged(path, "it has not the columns that its table says");
    part->names = table->names;
    part->column_count = table->schema.count;
    part->estimated_rows = (double)file->parquet.rows;
    part->state = file;
    return NULL;
}

static ice_error *type_column(ice__arena *arena, const ice__sighting *sightings, size_t count,
                              ice__typing *out) {
    (void)arena, (void)count;
    const options *table = sightings->part->options;
    *out = (ice__typing){table->schema.fields[sightings->column].type};
    return NULL;
}

typedef struct checked_scan {
    ice__stream stream, *parquet;
    ice__part_scan request;
    ice__field *fields; /* what the columns must be restated as, or NULL */
} checked_scan;

typedef struct restater {
    ice__consumer consumer, *out;
    const ice__field *fields;
} restater;

static ice_error *restate(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    const restater *self = (restater *)consumer;
    ice__batch restated;
    ICE__TRY(ice__batch_restate(&worker->scratch, batch, self->fields, &restated));
    return self->out->push(self->out, worker, &restated);
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    const checked_scan *self = (checked_scan *)stream;
    const ice__sealed_file *file = self->request.part->state;
    const ice__scan *scan = &self->request.scan;
    for (size_t i = 0; i < scan->column_count; i++) {
        const ice__pq_node *column = &file->parquet.schema.root.children[scan->columns[i]];
        ICE__TRY(ice__object_check_chunks(file, &worker->scratch, column->first_leaf,
                                          column->leaf_count));
    }
    restater restating = {{restate}, out, self->fields};
    return self->parquet->read(self->parquet, worker, morsel,
                               self->fields ? &restating.consumer : out);
}

static void finish(ice__stream *stream) { ice__stream_finish(((checked_scan *)stream)->parquet); }

/* Has the Parquet reader give the stored types, which bounds do not apply to. */
static ice_error *ask_for_stand_ins(checked_scan *self, ice__arena *arena, const options *table) {
    ice__scan *scan = &self->request.scan;
    ice__typing *typings;
    ICE__NEW(typings, arena, scan->column_count);
    ICE__NEW(self->fields, arena, scan->column_count);
    for (size_t i = 0; i < scan->column_count; i++) {
        typings[i] = (ice__typing){table->stored.fields[scan->columns[i]].type};
        self->fields[i] = table->schema.fields[scan->columns[i]];
    }
    self->request.typings = typings;
    scan->bound_count = 0;
    return NULL;
}

static ice_error *scan_part(ice__run *run, const ice__part_scan *request, ice__stream **out) {
    const options *table = request->part->options;
    checked_scan *self;
    ICE__NEW(self, &run->arena, 1);
    *self = (checked_scan){{0, read_morsel, finish}, .request = *request};
    if (table->stored.fields != table->schema.fields)
        ICE__TRY(ask_for_stand_ins(self, &run->arena, table));
    ICE__TRY(ice__pq_scan(run, &self->request, &self->parquet));
    self->stream.morsel_count = self->parquet->morsel_count;
    *out = &self->stream;
    return NULL;
}

static const char *const endings[] = {".parquet", NULL};

#define FORMAT(APPLIES_TESTS)                                                                      \
    {                                                                                              \
        .name = "image", .endings = endings, .applies_tests = APPLIES_TESTS,                       \
        .cheap_to_rescan = true, .keep_options = keep_options, .open = open_part,                  \
        .type_column = type_column, .scan = scan_part, .statistics = ice__pq_column_statistics     \
    }
/* Tests cannot be applied to stand-ins. */
static const ice__format plain_format = FORMAT(true), stand_in_format = FORMAT(false);

ice_error *ice__objects_open(ice__store *store, const ice__object_set *set, ice__source **out) {
    const char **paths;
    ice__schema stored;
    ICE__TRY(ice__stored_schema(&store->arena, set->schema, &stored));
    ICE__NEW_ZEROED(paths, &store->arena, set->objects.count + 1);
    for (size_t i = 0; i < set->objects.count; i++) {
        ice__hash name = ice__digest_digits(set->objects.items[i].name);
        ICE__NEED(paths[i] = ice__store_path(store, &store->arena, ICE__OBJECTS, name.text));
        ICE__TRY(ice__store_expect(paths[i]));
    }
    ice_file_options files = {.more_paths = paths + 1, .hive_partitioning = ICE_NO};
    const ice__format *format =
        stored.fields == set->schema.fields ? &plain_format : &stand_in_format;
    return ice__fileset_open(
        &store->run,
        &(ice__fileset_request){format, set, *paths, &files, .description = set->description}, out);
}

bool ice__source_is_unordered(const ice__source *source) {
    const options *table = ice__fileset_options(source, &plain_format);
    if (!table) table = ice__fileset_options(source, &stand_in_format);
    return table && !table->is_ordered;
}
