/* For the program that Icefold lives in: its own functions, and its event loop. */
#include "api/connection.h"
#include "plan/user_function.h"

ice_error *ice_error_new(ice_status status, const char *text) {
    bool is_known = status > ICE_OK && status <= ICE_CANCELLED;
    return ice__fail(is_known ? status : ICE_VALUE, "%s", text ? text : "");
}

ice_error *ice_function_create(const ice_function_options *options, ice_function **out) {
    ice_function_options whole;
    *out = NULL;
    ice_error *error = ice__read_options(options, &whole, sizeof whole);
    if (error && whole.release) whole.release(whole.context);
    return error ? error : ice__function_create(&whole, out);
}

typedef struct collection {
    uv_work_t work;
    ice_table *table;
    ice_table_callback *callback;
    void *context;
} collection;

static void collect_in_pool(uv_work_t *work) {
    collection *self = (collection *)work;
    self->table = ice_collect(self->table);
}

static void hand_over(uv_work_t *work, int status) {
    (void)status; /* nobody has the request, to cancel it */
    collection done = *(collection *)work;
    ice__free(work);
    done.callback(done.context, done.table);
}

ice_error *ice_collect_async(ice_table *table, struct uv_loop_s *loop, ice_table_callback *callback,
                             void *context) {
    collection *self = loop && callback ? ice__alloc(NULL, 1, sizeof *self) : NULL;
    if (!self) {
        ice_release(table);
        return loop && callback ? ice__out_of_memory()
                                : ice__fail(ICE_INVALID, "collect: needs a loop and a callback");
    }
    *self = (collection){.table = table, .callback = callback, .context = context};
    uv_queue_work(loop, &self->work, collect_in_pool, hand_over);
    return NULL;
}
