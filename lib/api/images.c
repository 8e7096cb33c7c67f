/* The public functions of images and builds. Each opens the data folder for just that call. */
#include "api/image_list.h"
#include "api/query.h"
#include "api/sql.h"
#include "image/builds/build.h"

typedef struct computing {
    ice__row_taker *take;
    void *context;
} computing;

static ice_error *attempt(ice__query *query, void *context) {
    const computing *self = context;
    ice__computation computation = {&query->run, query->relation->node};
    ICE__TRY(ice__query_open(query, &computation.rows));
    computation.is_refreshed = query->reuse.nodes_refreshed > 0;
    return self->take(self->context, &computation);
}

static ice_error *note_early_stop(void *found, const ice__node *node, const ice__node **out) {
    (void)out;
    *(bool *)found |= node->kind == ICE__LIMIT && node->inputs[0]->kind != ICE__SORT;
    return NULL;
}

/* How far a scan under a limit gets depends on the threads, and so would the types it has seen. */
static ice_error *settle_types(ice__query *query) {
    bool stops_early = false;
    ICE__TRY(ice__node_rewrite(&query->executor.planner, query->relation->node, note_early_stop,
                               &stops_early, &(const ice__node *){0}));
    if (stops_early) ICE__TRY(ice__query_settle(query));
    query->is_plain = false; /* rows that are only drafts can be taken back */
    return NULL;
}

static ice_error *compute(const ice_table *table, ice__row_taker *take, void *context) {
    ice__query query;
    ice_error *error = ice__query_begin(&query, table, ICE__TO_STREAM);
    if (!error) error = settle_types(&query);
    if (!error) error = ice__query_run(&query, attempt, &(computing){take, context});
    ice__query_end(&query, true);
    return error;
}

typedef struct call {
    ice__store store;
    ice__engine engine;
    ice_images **out;
} call;

/* Call `end` even if this fails. */
static ice_error *begin(call *self, ice_connection *connection, ice_images **out) {
    *self = (call){{.lock = -1, .pins = -1}, .out = out};
    if (out) *out = NULL;
    ICE__TRY(ice__connection_check(connection));
    self->engine = (ice__engine){&connection->context, connection, compute, ice__read_by_name};
    return ice__store_open(&self->store, &connection->context.settings, connection->data_dir);
}

static ice_error *end(call *self, ice_error *error) {
    ice__store_close(&self->store);
    if (error && self->out) {
        ice_images_free(*self->out);
        *self->out = NULL;
    }
    return error;
}

static ice_error *end_with_image(call *self, ice_error *error, ice__found *image) {
    if (!error)
        error = ice__images_describe(&self->store, (ice__findings){image, 1}, false, self->out);
    return end(self, error);
}

static ice_table *end_with_table(call *self, ice_error *error, ice_table *table) {
    return end(self, error) ? ice__table_failed(error) : table;
}

static ice_error *end_with_stats(call *self, ice_error *error, ice_store_stats *found,
                                 ice_store_stats *out) {
    if (out) {
        found->size = out->size;
        memcpy(out, found, ICE__MIN(sizeof *found, out->size));
    }
    return end(self, error);
}

ice_error *ice_image_list(ice_connection *connection, const char *spec, ice_image_set which,
                          ice_images **out) {
    call self;
    ice__findings images = {0};
    ice_error *error = begin(&self, connection, out);
    if (!error) error = ice__images_of(&self.store, spec, which, &images);
    if (!error) error = ice__images_describe(&self.store, images, which == ICE_IMAGE_ITSELF, out);
    return end(&self, error);
}

ice_table *ice_read_image(ice_connection *connection, const char *spec, const char *table) {
    call self;
    ice_table *rows = NULL;
    ice_error *error = begin(&self, connection, NULL);
    if (!error) error = ice__image_read(&self.store, self.engine.context, spec, table, &rows);
    return end_with_table(&self, error, rows);
}

ice_table *ice_image_diff(ice_connection *connection, const char *from, const char *to,
                          const char *table) {
    call self;
    ice_table *rows = NULL;
    ice_error *error = begin(&self, connection, NULL);
    if (!error) error = ice__image_diff(&self.store, self.engine.context, from, to, table, &rows);
    return end_with_table(&self, error, rows);
}

ice_error *ice_commit(ice_connection *connection, const char *repository, const char *const *names,
                      ice_table *const *tables, size_t count, const char *comment,
                      ice_images **out) {
    call self;
    ice__found image;
    ice__commit_request request = {repository, comment, names, tables, count};
    ice_error *error = begin(&self, connection, out);
    if (!error && count && !(names && tables))
        error = ice__fail(ICE_INVALID, "the names or the tables are NULL");
    if (!error) error = ice__commit(&self.store, &self.engine, &request, &image);
    for (size_t i = 0; tables && i < count; i++) ice_release(tables[i]);
    return end_with_image(&self, error, &image);
}

ice_error *ice_tag(ice_connection *connection, const char *spec, const char *tag) {
    call self;
    ice_error *error = begin(&self, connection, NULL);
    return end(&self, error ? error : ice__set_tag(&self.store, spec, tag));
}

ice_error *ice_untag(ice_connection *connection, const char *repository, const char *tag) {
    call self;
    ice_error *error = begin(&self, connection, NULL);
    return end(&self, error ? error : ice__delete_tag(&self.store, repository, tag));
}

ice_error *ice_checkout(ice_connection *connection, const char *spec, ice_images **out) {
    call self;
    ice__found image;
    ice_error *error = begin(&self, connection, out);
    if (!error) error = ice__checkout(&self.store, spec, &image);
    return end_with_image(&self, error, &image);
}

static ice_error *describe_removed(void *context, ice__findings images) {
    call *self = context;
    return ice__images_describe(&self->store, images, false, self->out);
}

ice_error *ice_image_remove(ice_connection *connection, const char *spec, unsigned flags,
                            ice_images **out) {
    call self;
    ice_error *error = begin(&self, connection, out);
    if (!error) error = ice__remove(&self.store, spec, flags, describe_removed, &self);
    return end(&self, error);
}

ice_error *ice_image_cleanup(ice_connection *connection, ice_store_stats *stats) {
    call self;
    ice_store_stats found = {0};
    ice_error *error = begin(&self, connection, NULL);
    if (!error) error = ice__cleanup(&self.store, &found);
    return end_with_stats(&self, error, &found, stats);
}

ice_error *ice_image_verify(ice_connection *connection, const char *repository,
                            ice_store_stats *stats) {
    call self;
    ice_store_stats found = {0};
    ice_error *error = begin(&self, connection, NULL);
    if (!error) error = ice__verify(&self.store, repository, &found);
    return end_with_stats(&self, error, &found, stats);
}

static ice_error *copy(ice_connection *connection, const char *spec, const ice_copy_options *given,
                       bool pushes, ice_store_stats *stats) {
    call self;
    ice_copy_options options;
    ice_store_stats found = {0};
    ice_error *error = begin(&self, connection, NULL);
    if (!error) error = ice__read_options(given, &options, sizeof options);
    if (!error) error = ice__copy(&self.store, spec, &options, pushes, &found);
    return end_with_stats(&self, error, &found, stats);
}

ice_error *ice_image_pull(ice_connection *connection, const char *spec,
                          const ice_copy_options *options, ice_store_stats *stats) {
    return copy(connection, spec, options, false, stats);
}

ice_error *ice_image_push(ice_connection *connection, const char *spec,
                          const ice_copy_options *options, ice_store_stats *stats) {
    return copy(connection, spec, options, true, stats);
}

typedef ice_error *builder(ice__store *store, const ice__engine *engine, const char *what,
                           const ice_build_options *options, ice__found *out);

static ice_error *build(ice_connection *connection, builder *run, const char *what,
                        const ice_build_options *given, ice_images **out) {
    call self;
    ice_build_options options;
    ice__found image;
    ice_error *error = begin(&self, connection, out);
    if (!error) error = ice__read_options(given, &options, sizeof options);
    if (!error) error = run(&self.store, &self.engine, what, &options, &image);
    return end_with_image(&self, error, &image);
}

ice_error *ice_build(ice_connection *connection, const char *splitfile,
                     const ice_build_options *options, ice_images **out) {
    return build(connection, ice__build, splitfile, options, out);
}

ice_error *ice_rebuild(ice_connection *connection, const char *spec,
                       const ice_build_options *options, ice_images **out) {
    return build(connection, ice__rebuild, spec, options, out);
}

ice_error *ice_image_splitfile(ice_connection *connection, const char *spec, char **out) {
    call self;
    ice__found image;
    ice__buffer text = {0};
    ice_error *error = begin(&self, connection, NULL);
    if (!error) error = ice__spec_resolve(&self.store, spec, &image);
    if (!error)
        error = ice__splitfile_of(&self.store, image, image.repository->name, &(ice__findings){0},
                                  &text);
    return ice__give_text(end(&self, error), &text, out);
}
