/* Making mutable tables, and changing them and their views in one atomic batch. */
#include "api/view.h"
#include "io/memory_source.h"
#include "plan/shorthand.h"
#include "plan/verbs/signed.h"

/* Rows from outside are left where they lie, since they are about to be copied. */
static ice_table *in_memory(ice_table *rows) {
    return ice__held_rows(rows) ? rows : ice_collect(rows);
}

static ice__source *source_of(const ice_table *held) {
    return (ice__source *)&ice__held_rows(held)->source;
}

static ice_table *copy_into_table(ice_connection *connection, const char *name,
                                  const ice_table *rows) {
    ice__source *source = NULL;
    ice__run run;
    ice_error *error = ice__run_begin(&run, &connection->context.settings);
    if (!error)
        error = ice__mutable_create(&run, name, source_of(rows), &connection->change_lock, &source);
    ice__run_end(&run);
    return error ? ice__table_failed(error)
                 : ice__table_checked(ice__table_from_source(&connection->context, source));
}

ice_table *ice_create_table(ice_connection *connection, const char *name, ice_table *rows,
                            bool overwrite) {
    ice_error *error = ice__check_new_name(connection, name, overwrite);
    if (!error) rows = in_memory(rows);
    if (!error && rows->error) return rows;
    ice_table *table = error ? ice__table_failed(error) : copy_into_table(connection, name, rows);
    ice_release(rows);
    return ice_create_view(connection, name, table, overwrite);
}

/* ---- Fitting rows to a table ----------------------------------------------------------------- */

/* One table's part in a batch. */
typedef struct step {
    const char *name;
    ice_change_kind kind;
    ice_table *target;
    ice__source *source; /* the target's */
    ice_table *rows;     /* in memory, with the target's columns; NULL to truncate */
} step;

static ice_error *check_columns(ice__schema wanted, ice__schema given) {
    for (size_t i = 0; i < given.count; i++) {
        if (ice__schema_find(wanted, given.fields[i].name) == ICE__NONE)
            return ice__unknown_column(wanted, given.fields[i].name);
    }
    for (size_t i = 0; i < wanted.count; i++) {
        if (ice__schema_find(given, wanted.fields[i].name) == ICE__NONE)
            return ice__fail(ICE_INVALID, "the rows lack column \"%s\"", wanted.fields[i].name);
    }
    return NULL;
}

/* A cast would round 1.5, and so insert or delete a row that was not given. */
static ice_error *check_whole_numbers(const ice_table *rows, const char *column) {
    ice_expr *is_broken = ice_ne(ice_col(column), ice_call("round", ice_col(column)));
    ice_table *found = ice_collect(ice_head(ice_filter(ice_retain(rows), is_broken), 1));
    ice_error *error = ice__error_copy(found->error);
    if (ice_row_count(found))
        error = ice__fail(ICE_VALUE, "column \"%s\" holds integers, and a value has a fraction",
                          column);
    ice_release(found);
    return error;
}

static ice_error *fit_rows(step *self) {
    ice__schema wanted = self->source->schema, given = source_of(self->rows)->schema;
    if (ice__schema_equal(wanted, given)) return NULL;
    ICE__TRY(check_columns(wanted, given));
    for (size_t i = 0; i < given.count; i++) {
        ice__field field = given.fields[i];
        if (ice__is_numeric(field.type) && !ice__is_integer(field.type) &&
            ice__is_integer(wanted.fields[ice__schema_find(wanted, field.name)].type))
            ICE__TRY(check_whole_numbers(self->rows, field.name));
    }
    ice__expr_list columns = {0};
    for (size_t i = 0; i < wanted.count; i++) {
        const char *name = wanted.fields[i].name;
        ice_expr *value = ice_cast(ice_col(name), ice_column_type_name(self->target, i));
        ice__expr_list_add(&columns, ice_as(name, value));
    }
    self->rows = ice_collect(ice_select(self->rows, ice__expr_list_finish(&columns)));
    return ice__error_copy(self->rows->error);
}

static ice_error *prepare_step(ice_connection *connection, step *self) {
    self->target = ice_named_table(connection, self->name);
    if (self->target->error) return ice__error_copy(self->target->error);
    self->source = self->target->verb ? NULL : ice__leaf_source(self->target);
    const ice__mutable *table = ice__as_mutable(self->source);
    if (!table || ice__mutable_lock(table) != &connection->change_lock)
        return ice__fail(
            ICE_INVALID,
            "\"%s\" cannot be changed, since this connection's create_table did not make it",
            self->name);
    if (self->kind == ICE_TRUNCATE) return NULL;
    if (self->kind != ICE_INSERT && self->kind != ICE_DELETE)
        return ice__fail(ICE_INVALID, "a change has the unknown kind %d", (int)self->kind);
    self->rows = in_memory(self->rows);
    if (self->rows->error) return ice__error_copy(self->rows->error);
    return ice__error_in(fit_rows(self), "table \"%s\"", self->name);
}

/* Takes over the change's rows, and gives the end of its one or two steps. */
static step *add_steps(step *out, ice_change change) {
    if (change.kind != ICE_SIGNED) {
        *out = (step){change.table, change.kind, .rows = change.rows};
        return out + 1;
    }
    ice_table *net = ice_collect(ice_multiplicities(change.rows));
    ice_table *sides[] = {ice_negate(ice_retain(net)), net};
    for (size_t i = 0; i < ICE__COUNT(sides); i++) {
        ice_table *rows = ice_filter(sides[i], ice_gt(ice_col(ICE__MULTIPLICITY), ice_i64(0)));
        *out++ = (step){change.table, i ? ICE_INSERT : ICE_DELETE,
                        .rows = ice_verb("expand", rows, NULL, NULL)};
    }
    return out;
}

/* ---- The transaction ------------------------------------------------------------------------- */

typedef struct changer {
    ice__consumer consumer;
    ice__row_listener listener;
    ice_connection *connection;
    const step *step;
    ice__worker *worker;
} changer;

static ice_error *tell_views(ice__row_listener *listener, const ice__batch *rows,
                             const int64_t *arrivals) {
    const changer *self = (changer *)((char *)listener - offsetof(changer, listener));
    ice__delta change = {*rows};
    if (self->step->kind != ICE_INSERT) {
        int64_t *weights = NULL;
        ICE__NEW(weights, &self->worker->scratch, rows->rows);
        change.weights = memset(weights, 0xFF, rows->rows * sizeof *weights); /* each is -1 */
    }
    return ice__views_push(self->connection, self->step->source, &change, arrivals);
}

static ice_error *change_rows(ice__consumer *consumer, ice__worker *worker,
                              const ice__batch *rows) {
    changer *self = (changer *)consumer;
    ice__mutable *table = ice__as_mutable(self->step->source);
    return self->step->kind == ICE_INSERT
               ? ice__mutable_insert(table, worker, rows, &self->listener)
               : ice__mutable_delete(table, worker, rows, &self->listener);
}

static ice_error *take_step(ice_connection *connection, ice__run *run, const step *next) {
    changer self = {{change_rows}, {tell_views}, connection, next, run->workers};
    if (next->kind == ICE_TRUNCATE)
        return ice__mutable_clear(ice__as_mutable(next->source), run->workers, &self.listener);
    const ice__memory_source *held = ice__held_rows(next->rows);
    ice__stream *rows = NULL;
    ICE__TRY(ice__chunks_stream(run, &held->chunks, &held->layout, NULL, held->source.schema.count,
                                &rows));
    for (size_t morsel = 0; morsel < rows->morsel_count; morsel++) {
        if (morsel) ICE__TRY(ice__poll(run->workers));
        ICE__TRY(rows->read(rows, run->workers, morsel, &self.consumer));
    }
    return NULL;
}

static ice_error *transact(ice_connection *connection, ice__run *run, const step *steps,
                           const step *end) {
    if (connection->is_changing)
        return ice__fail(
            ICE_INVALID,
            "tables cannot be changed from within a change to them, or the making of a view");
    connection->is_changing = true;
    ice_error *error = NULL;
    for (const step *next = steps; !error && next < end; next++)
        error = ice__error_in(take_step(connection, run, next), "table \"%s\"", next->name);
    if (!error) error = ice__views_prepare(connection);
    for (const step *next = steps; next < end; next++)
        (error ? ice__mutable_rollback : ice__mutable_commit)(ice__as_mutable(next->source),
                                                              run->workers);
    ice__views_conclude(connection, !error);
    connection->is_changing = false;
    return error;
}

static ice_error *apply_steps(ice_connection *connection, step *steps, const step *end) {
    ICE__TRY(ice__connection_check(connection));
    for (step *next = steps; next < end; next++) ICE__TRY(prepare_step(connection, next));
    ice__run run;
    ice_error *error = ice__run_begin(&run, &connection->context.settings);
    uv_mutex_lock(&connection->change_lock);
    if (!error) error = transact(connection, &run, steps, end);
    uv_mutex_unlock(&connection->change_lock);
    ice__run_end(&run);
    return error;
}

ice_error *ice_apply(ice_connection *connection, const ice_change *changes, size_t count) {
    step *steps = ice__alloc(NULL, count, 2 * sizeof *steps), *end = steps;
    for (size_t i = 0; i < count; i++) {
        if (steps)
            end = add_steps(end, changes[i]);
        else
            ice_release(changes[i].rows);
    }
    ICE__NEED(steps);
    ice_error *error = apply_steps(connection, steps, end);
    for (const step *done = steps; done < end; done++) {
        ice_release(done->rows);
        ice__source_release(done->source);
        ice_release(done->target);
    }
    ice__free(steps);
    return error;
}

ice_error *ice_insert(ice_connection *connection, const char *table, ice_table *rows) {
    return ice__error_in(ice_apply(connection, &(ice_change){table, ICE_INSERT, rows}, 1),
                         "insert");
}

ice_error *ice_delete(ice_connection *connection, const char *table, ice_table *rows) {
    return ice__error_in(ice_apply(connection, &(ice_change){table, ICE_DELETE, rows}, 1),
                         "delete");
}
