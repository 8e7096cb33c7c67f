/* Tables from and to the Arrow C data and stream interfaces. */
#include <errno.h>

#include "api/plans/plans.h"
#include "api/query.h"
#include "api/rounds.h"
#include "io/memory_lend.h"

static ice_table *table_of(ice_connection *connection, ice__source *source, ice_error *error) {
    if (!error) return ice__table_checked(ice__table_from_source(&connection->context, source));
    ice__source_release(source);
    return ice__table_failed(ice__error_in(error, "from_arrow"));
}

/* Takes over the schema. */
static ice_error *start_source(const ice_connection *connection, struct ArrowSchema *schema,
                               ice__source **out) {
    if (!schema || !schema->release)
        return ice__fail(ICE_INVALID, "the schema is NULL or released");
    ice_error *error = ice__connection_check(connection);
    if (!error) error = ice__memory_source_for_arrow(schema, out);
    schema->release(schema);
    return error;
}

ice_table *ice_from_arrow(ice_connection *connection, struct ArrowSchema *schema,
                          struct ArrowArray *array) {
    ice__source *source = NULL;
    ice_error *error = start_source(connection, schema, &source);
    if (!array || !array->release)
        error = error ? error : ice__fail(ICE_INVALID, "the array is NULL or released");
    else if (error)
        array->release(array);
    else
        error = ice__memory_source_add(source, array);
    return table_of(connection, source, error);
}

static ice_error *producer_error(struct ArrowArrayStream *stream, int code) {
    const char *text = code ? stream->get_last_error(stream) : NULL;
    return !code  ? NULL
           : text ? ice__fail(ICE_IO, "%s", text)
                  : ice__fail_system(code, "the stream failed");
}

static ice_error *read_stream(const ice_connection *connection, struct ArrowArrayStream *stream,
                              ice__source **out) {
    struct ArrowSchema schema = {0};
    ICE__TRY(producer_error(stream, stream->get_schema(stream, &schema)));
    ICE__TRY(start_source(connection, &schema, out));
    for (;;) {
        struct ArrowArray array = {0};
        ICE__TRY(producer_error(stream, stream->get_next(stream, &array)));
        if (!array.release) return NULL;
        ICE__TRY(ice__memory_source_add(*out, &array));
    }
}

ice_table *ice_from_arrow_stream(ice_connection *connection, struct ArrowArrayStream *stream) {
    if (!stream || !stream->release)
        return table_of(connection, NULL, ice__fail(ICE_INVALID, "the stream is NULL or released"));
    ice__source *source = NULL;
    ice_error *error = read_stream(connection, stream, &source);
    stream->release(stream);
    return table_of(connection, source, error);
}

ice_error *ice_to_arrow_schema(const ice_table *table, struct ArrowSchema *out) {
    ice__relation *relation = NULL;
    ICE__TRY(ice__table_check(table, &relation));
    ice_error *error = ice__schema_to_arrow(relation->node->schema, out);
    ice__relation_release(relation);
    return error;
}

/* A collected table's chunks are handed out as they are. A lazy table's are made on demand. */
typedef struct exporter {
    ice_table *table;
    ice__schema schema;
    const ice__memory_source *ready;
    size_t next_chunk;
    ice_error *error;

    bool lazy;
    ice__query query;
    ice__rounds *rounds;
} exporter;

static ice_error *compute_next(exporter *self, struct ArrowArray *out) {
    if (!self->rounds) {
        ice__stream *rows = NULL;
        ICE__TRY(ice__query_open(&self->query, &rows));
        ICE__TRY(ice__rounds_create(&self->query.run, self->schema, rows, &self->rounds));
    }
    ICE__TRY(ice__rounds_next(self->rounds, out));
    if (!out->release) ice__query_report(&self->query);
    return NULL;
}

static ice_error *share_next(exporter *self, struct ArrowArray *out) {
    const ice__memory_source *held = self->ready;
    if (self->next_chunk == held->chunks.count) return NULL;
    size_t next = self->next_chunk++;
    return held->layout.built_here ? ice__chunk_export(held->chunks.items[next].chunk, out)
                                   : ice__memory_lend(held, next, out);
}

static int code_of(const ice_error *error) {
    switch (ice_error_status(error)) {
    case ICE_OK: return 0;
    case ICE_MEMORY: return ENOMEM;
    case ICE_IO: return EIO;
    case ICE_CANCELLED: return ECANCELED;
    default: return EINVAL;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    exporter *self = stream->private_data;
    if (!self->error) self->error = ice__schema_to_arrow(self->schema, out);
    return code_of(self->error);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    exporter *self = stream->private_data;
    out->release = NULL;
    if (!self->error && self->lazy) self->error = compute_next(self, out);
    if (!self->error && !self->lazy) self->error = share_next(self, out);
    return code_of(self->error);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const exporter *self = stream->private_data;
    return self->error ? self->error->text : NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    exporter *self = stream->private_data;

    if (self->lazy) ice__query_end(&self->query, false);
    ice_error_free(self->error);
    ice_release(self->table);
    ice__free(self);
    stream->release = NULL;
}

/* Text that is held as codes is spelled out at once if there is room, and else bit by bit. */
static bool is_ready_or_small(const ice_table *table, const ice__memory_source *held) {
    if (!held->layout.built_here) return ice__memory_can_lend(held);
    return !ice__chunks_have_codes(&held->chunks, ICE__NONE) ||
           !ice__memory_tight(table->context->settings.memory, ice__chunks_bytes(&held->chunks));
}

static ice_error *start_export(exporter *self) {
    const ice__memory_source *held = ice__held_rows(self->table);
    self->lazy = !held || !is_ready_or_small(self->table, held);
    if (self->lazy) {
        ICE__TRY(ice__query_begin(&self->query, self->table, ICE__TO_STREAM));
        ICE__TRY(ice__query_settle(&self->query));
        self->schema = self->query.schema;
        return NULL;
    }
    self->table = ice_collect_flat(self->table);
    ICE__TRY(ice__error_copy(ice_table_error(self->table)));
    held = ice__held_rows(self->table);
    self->schema = held->source.schema;
    self->ready = held;
    return NULL;
}

ice_error *ice_to_arrow_stream(ice_table *table, struct ArrowArrayStream *out) {
    exporter *self = ice__alloc_zeroed(NULL, 1, sizeof *self);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error,
                                     self ? release_stream : NULL, self};
    if (!self) {
        ice_release(table);
        return ice__out_of_memory();
    }
    self->table = ice__delegated(table);
    ice_error *error = start_export(self);
    if (error) release_stream(out);
    return error;
}
