/* Live views: their handles, their transactions, and bringing those over files up to date. */
#include "api/view.h"

#include <time.h>

#include "plan/shorthand.h"

static const ice_error no_memory = {ICE_MEMORY, .is_static = true, .text = "out of memory"};
static const ice_view unmade = {.error = (ice_error *)&no_memory};

/* Takes over both. */
static ice_table *table_of(const ice_view *view, ice_error *error, ice__source *rows) {
    if (error) return ice__table_failed(error);
    return ice__table_checked(ice__table_from_source(&view->connection->context, rows));
}

static ice_table *engine_rows(const ice_view *view, ice__view *engine) {
    ice__source *rows = NULL;
    ice_error *error = ice__view_rows(engine, &rows);
    return table_of(view, error, rows);
}

static ice_table *engine_changes(const ice_view *view, ice__view *engine) {
    ice__source *rows = NULL;
    ice_error *error = ice__view_take_changes(engine, &rows);
    return table_of(view, error, rows);
}

/* Stops keeping a view that is closed, and says whether it has. A signal handler, a user's function
 * or a garbage collector may have closed it from within work on it, which has to end first. */
static bool retire(ice_view *view) {
    if (!view->is_closed || view->is_touched || view->is_updating || view->is_busy) return false;
    ice_view **link = &view->connection->views;
    while (view->lock != &view->own_lock && *link && *link != view) link = &(*link)->next;
    if (view->lock != &view->own_lock && *link) *link = view->next;
    ice__upkeep_free(&view->upkeep);
    return true;
}

static void destroy(ice_view *view) {
    ice_release(view->news);
    ice_release(view->unclaimed);
    ice_release(view->table);
    ice_error_free(view->error);
    uv_mutex_destroy(&view->own_lock);
    ice__free(view);
}

/* ---- Transactions ---------------------------------------------------------------------------- */

static ice_error *prepare(ice_view *view) {
    if (!view->is_touched) return NULL;
    ice__source *rows = NULL;
    ICE__TRY(ice__view_prepare(view->upkeep.engine));
    if (view->callback) ICE__TRY(ice__view_prepared_changes(view->upkeep.engine, &rows));
    if (rows) view->news = table_of(view, NULL, rows);
    return rows ? ice__error_copy(view->news->error) : NULL;
}

static void wake(const ice_view *view) {
    for (ice__waker *waker = view->wakers; waker; waker = waker->next)
        uv_async_send(&waker->signal);
}

static void conclude(ice_view *view, bool commits) {
    const ice__upkeep *upkeep = &view->upkeep;
    if (!view->is_touched) return;
    view->is_touched = false;
    (commits ? ice__view_commit : ice__view_abandon)(upkeep->engine);
    for (size_t i = 0; i < upkeep->input_count; i++)
        if (upkeep->followers[i]) ice__follower_conclude(upkeep->followers[i], commits);
    if (commits) return;
    ice_release(view->news);
    view->news = NULL;
}

static void announce(ice_view *view) {
    ice_table *news = view->news;
    view->news = NULL;
    if (news && view->callback)
        view->callback(view->callback_context, news);
    else
        ice_release(news);
}

ice_error *ice__views_push(ice_connection *connection, const ice__source *table,
                           const ice__delta *change, const int64_t *arrivals) {
    for (ice_view *view = connection->views; view; view = view->next) {
        for (size_t i = 0; i < view->upkeep.input_count; i++) {
            if (view->upkeep.inputs[i] != table) continue;
            if (view->is_busy)
                return ice__fail(ICE_INVALID, "cannot be changed from within a read of its view");
            view->is_touched = true;
            ICE__TRY(ice__error_in(ice__view_push(view->upkeep.engine, i, change, arrivals),
                                   "a live view"));
        }
    }
    return NULL;
}

ice_error *ice__views_prepare(ice_connection *connection) {
    for (ice_view *view = connection->views; view; view = view->next)
        ICE__TRY(ice__error_in(prepare(view), "a live view"));
    return NULL;
}

void ice__views_conclude(ice_connection *connection, bool commits) {
    for (ice_view *view = connection->views; view; view = view->next) {
        if (commits && view->is_touched) wake(view);
        conclude(view, commits);
    }
    /* A callback may release any view, so the list is walked from its start after each. */
    for (ice_view *view = connection->views; view;) {
        bool has_news = view->news != NULL, is_orphan = view->is_orphan;
        bool has_left = !has_news && retire(view);
        if (has_news) announce(view);
        if (has_left && is_orphan) destroy(view);
        view = has_news || has_left ? connection->views : view->next;
    }
}

/* ---- Following files ------------------------------------------------------------------------- */

/* Columns that a file has given types with no common one are compared as text. */
static ice_table *comparable(ice_table *table, const ice__relation *own,
                             const ice__relation *other) {
    ice__schema a = own->node->schema, b = other->node->schema;
    for (size_t i = 0; i < a.count; i++) {
        const char *name = a.fields[i].name;
        size_t twin = ice__schema_find(b, name);
        const ice__type *x = a.fields[i].type, *y = twin == ICE__NONE ? x : b.fields[twin].type;
        if (!ice__type_equal(x, y) && !(ice__is_numeric(x) && ice__is_numeric(y)))
            table = ice_mutate(table, ice_as(name, ice_cast(ice_col(name), "string")));
    }
    return table;
}

/* Takes over two tables of signed rows, and gives their sum in memory. */
static ice_table *sum_of(ice_table *a, ice_table *b) {
    if (!a->error && !b->error) {
        ice__relation *x = ice__table_latest_relation(a), *y = ice__table_latest_relation(b);
        a = comparable(a, x, y);
        b = comparable(b, y, x);
        ice__relation_release(x);
        ice__relation_release(y);
    }
    return ice_collect(ice_signed_union(a, b));
}

/* Takes over `changes`. If they cannot be kept, the sum of later ones would be wrong, so the
 * failure takes their place. */
static void leave_unclaimed(ice_view *view, ice_table *changes) {
    view->unclaimed = view->unclaimed ? sum_of(view->unclaimed, changes) : changes;
}

void ice__view_give_back(ice_view *view, ice_table *changes) {
    uv_mutex_lock(view->lock);
    leave_unclaimed(view, changes);
    uv_mutex_unlock(view->lock);
}

static ice_error *rebuild(ice_view *view, ice__run *run) {
    ice__upkeep newer = {0};
    ICE__TRY(ice__upkeep_build(view, run, &newer));
    ice_table *gone = ice_negate(engine_rows(view, view->upkeep.engine));
    ice_table *difference = sum_of(gone, engine_changes(view, newer.engine));
    ice_error *error = ice__error_copy(difference->error);
    if (!error) {
        leave_unclaimed(view, engine_changes(view, view->upkeep.engine));
        leave_unclaimed(view, ice_retain(difference));
        if (ice_row_count(difference)) view->news = ice_retain(difference);
        ice__upkeep older = view->upkeep;
        view->upkeep = newer;
        newer = older;
    }
    ice__upkeep_free(&newer);
    ice_release(difference);
    bool is_about_columns =
        ice_error_status(error) == ICE_INVALID || ice_error_status(error) == ICE_TYPE;
    return is_about_columns ? ice__error_in(error, "the view's columns have changed with its files")
                            : error;
}

static ice_error *follow_files(ice_view *view, ice__run *run, bool *is_lost) {
    const ice__upkeep *upkeep = &view->upkeep;
    for (size_t i = 0; i < upkeep->input_count; i++)
        if (upkeep->followers[i])
            ICE__TRY(ice__follower_look(upkeep->followers[i], run, view->wakers != NULL));
    for (size_t i = 0; !*is_lost && i < upkeep->input_count; i++) {
        ice__followed outcome = ICE__FILES_UNCHANGED;
        ice_error *error =
            upkeep->followers[i] ? ice__follower_push(upkeep->followers[i], run, &outcome) : NULL;
        view->is_touched |= outcome != ICE__FILES_UNCHANGED;
        *is_lost = outcome == ICE__FILES_LOST;
        if (error) return error;
    }
    return *is_lost ? NULL : prepare(view);
}

static ice_error *update_in(ice_view *view, ice__run *run) {
    bool is_lost = time(NULL) >= view->upkeep.relation->good_until;
    ice_error *error = follow_files(view, run, &is_lost);
    if (error && error->wrong_guess) {
        ice_error_free(error);
        error = NULL;
        is_lost = true;
    }
    conclude(view, !error && !is_lost);
    return error || !is_lost ? error : rebuild(view, run);
}

static bool can_go_stale(const ice__upkeep *upkeep) {
    for (size_t i = 0; i < upkeep->input_count; i++)
        if (upkeep->followers[i]) return true;
    return upkeep->relation->good_until != INT64_MAX;
}

static void report(ice_connection *connection, const ice__run *run) {
    uv_mutex_lock(&connection->lock);
    connection->last_run =
        (ice_run_stats){.bytes_parsed = run->bytes_parsed, .bytes_verified = run->bytes_verified};
    uv_mutex_unlock(&connection->lock);
}

static ice_error *update(ice_view *view) {
    if (view->is_touched || view->is_busy)
        return ice__fail(ICE_INVALID, "a view cannot be read from within a change or a read of it");
    if (view->is_updating || !can_go_stale(&view->upkeep)) return NULL;
    ice__run run;
    view->is_updating = true;
    ice_error *error = ice__run_begin(&run, &view->connection->context.settings);
    view->is_busy = true;
    if (!error) error = update_in(view, &run);
    view->is_busy = false;
    report(view->connection, &run);
    ice__run_end(&run);
    announce(view);
    view->is_updating = false;
    return error;
}

/* ---- Handles --------------------------------------------------------------------------------- */

static ice_connection *connection_with_lock(uv_mutex_t *lock) {
    return (ice_connection *)((char *)lock - offsetof(ice_connection, change_lock));
}

static ice_error *choose_connection(ice_view *view, const ice__relation *relation) {
    view->connection = ice__connection_of(view->table);
    for (size_t i = 0; i < relation->leaf_count; i++) {
        const ice__mutable *table = ice__as_mutable(relation->leaves[i].source);
        if (!table) continue;
        if (view->lock != &view->own_lock && view->lock != ice__mutable_lock(table))
            return ice__fail(ICE_UNSUPPORTED, "a view's mutable tables must be of one connection");
        view->lock = ice__mutable_lock(table);
        view->connection = connection_with_lock(view->lock);
    }
    return NULL;
}

static ice_error *enlist(ice_view *view, ice__run *run) {
    bool has_tables = view->lock != &view->own_lock;
    if (has_tables && view->connection->is_changing)
        return ice__fail(ICE_INVALID, "a view cannot be made from within a change to its tables");
    ice__upkeep upkeep = {0};
    if (has_tables) view->connection->is_changing = true;
    ice_error *error = ice__upkeep_build(view, run, &upkeep);
    if (has_tables) view->connection->is_changing = false;
    view->upkeep = upkeep;
    if (error || !has_tables) return error;
    view->next = view->connection->views;
    view->connection->views = view;
    return NULL;
}

static ice_error *start(ice_view *view) {
    if (!view->table) return ice__fail(ICE_INVALID, "the table is NULL");
    if (view->table->error) return ice__error_copy(view->table->error);
    ice__relation *relation = ice__table_latest_relation(view->table);
    ice_error *error = choose_connection(view, relation);
    ice__relation_release(relation);
    if (error) return ice__error_in(error, "live");
    ice__run run;
    error = ice__run_begin(&run, &view->connection->context.settings);
    uv_mutex_lock(view->lock);
    if (!error) error = enlist(view, &run);
    uv_mutex_unlock(view->lock);
    report(view->connection, &run);
    ice__run_end(&run);
    ice__memory_rest(view->connection->context.settings.memory);
    return ice__error_in(error, "live");
}

ice_view *ice_live(ice_table *table) {
    ice_view *view = ice__alloc_zeroed(NULL, 1, sizeof *view);
    if (!view || uv_mutex_init_recursive(&view->own_lock) != 0) {
        ice__free(view);
        ice_release(table);
        return (ice_view *)&unmade;
    }
    view->references = 1;
    view->table = table;
    view->lock = &view->own_lock;
    view->error = start(view);
    return view;
}

const ice_error *ice_view_error(const ice_view *view) {
    static const ice_error missing = {ICE_INVALID, .is_static = true, .text = "the view is NULL"};
    return view ? view->error : &missing;
}

ice_view *ice__view_retain(ice_view *view) {
    view->references++;
    return view;
}

static ice_error *closed(void) { return ice__fail(ICE_INVALID, "the view is closed"); }

void ice_view_close(ice_view *view) {
    if (ice_view_error(view)) return;
    uv_mutex_lock(view->lock);
    view->is_closed = true;
    view->callback = NULL;
    (void)retire(view);
    wake(view);
    uv_mutex_unlock(view->lock);
}

void ice_view_release(ice_view *view) {
    if (!view || !view->references || --view->references) return;
    uv_mutex_lock(view->lock);
    ice_view_close(view);
    bool is_orphan = view->is_orphan = view->is_touched;
    uv_mutex_unlock(view->lock);
    if (!is_orphan) destroy(view);
}

static ice_table *present_rows(ice_view *view) { return engine_rows(view, view->upkeep.engine); }

static ice_table *claim_changes(ice_view *view) {
    ice_table *changes = engine_changes(view, view->upkeep.engine);
    if (!view->unclaimed || changes->error) return changes;
    leave_unclaimed(view, changes);
    changes = view->unclaimed;
    view->unclaimed = changes->error ? ice_retain(changes) : NULL;
    return changes;
}

static ice_table *read_view(ice_view *view, ice_table *(*read)(ice_view *)) {
    if (ice_view_error(view)) return ice__table_failed(ice__error_copy(ice_view_error(view)));
    uv_mutex_lock(ice__view_retain(view)->lock); /* its callback may release it */
    ice_error *error = view->is_closed ? closed() : update(view);
    bool was_busy = view->is_busy;
    view->is_busy = true;
    ice_table *result = error ? ice__table_failed(error) : read(view);
    view->is_busy = was_busy;
    (void)retire(view);
    uv_mutex_unlock(view->lock);
    ice_view_release(view);
    return result;
}

ice_table *ice_view_rows(ice_view *view) { return read_view(view, present_rows); }
ice_table *ice_view_changes(ice_view *view) { return read_view(view, claim_changes); }

void ice_view_on_change(ice_view *view, ice_table_callback *callback, void *context) {
    if (ice_view_error(view)) return;
    uv_mutex_lock(view->lock);
    view->callback = callback;
    view->callback_context = context;
    uv_mutex_unlock(view->lock);
}

ice_error *ice_view_explain(ice_view *view, char **out) {
    *out = NULL;
    ICE__TRY(ice__error_copy(ice_view_error(view)));
    ice__buffer text = {0};
    uv_mutex_lock(view->lock);
    ice_error *error = view->is_closed ? closed() : ice__view_explain(view->upkeep.engine, &text);
    for (size_t i = 0; i < view->upkeep.input_count; i++)
        if (view->upkeep.followers[i]) ice__follower_explain(view->upkeep.followers[i], &text);
    uv_mutex_unlock(view->lock);
    return ice__give_text(error, &text, out);
}
