/* Watching a view on a libuv loop. Events in its files' folders say when to look, and a timer
 * looks anyway, for what events miss: new folders, network file systems and URLs. */
#include "api/view.h"

#define DEFAULT_POLL_MILLISECONDS 500
#define DEFAULT_PATIENCE_MILLISECONDS 5000
/* A writer's burst of events leads to one look. */
#define SETTLING_MILLISECONDS 2
#define MOST_FOLDERS 64

typedef struct folder {
    uv_fs_event_t events;
    char path[];
} folder;

struct ice_watch {
    ice_view *view;
    ice_watch_options options;
    uv_loop_t *loop;
    uv_loop_t own_loop; /* for ice_watch_next, unless the options have one */
    ice__waker waker;
    uv_timer_t timer, deadline;
    uv_work_t work;
    folder *folders[MOST_FOLDERS];
    size_t folder_count;
    size_t holds; /* the handles that are not closed yet, and a look that is under way */

    bool is_looking, looks_again, is_stopped;
    ice_table *changes;     /* what the latest look found */
    ice__buffer paths;      /* the folders that it saw, each with a NUL */
    uint64_t look_time;     /* how long it took, in milliseconds */
    uint64_t failing_since; /* 0 if it succeeded, and UINT64_MAX once the failure is reported */
};

static void destroy(ice_watch *self) {
    ice_release(self->changes);
    ice__buffer_free(&self->paths);
    ice_view_release(self->view);
    ice__free(self);
}

static void let_go(ice_watch *self) {
    if (--self->holds == 0 && self->options.loop) destroy(self);
}

static void on_closed(uv_handle_t *handle) {
    ice_watch *self = handle->data;
    if (handle->type == UV_FS_EVENT) ice__free(handle);
    let_go(self);
}

static void adopt(ice_watch *self, void *handle) {
    ((uv_handle_t *)handle)->data = self;
    self->holds++;
}

static void on_timer(uv_timer_t *timer);

/* Looks take at most half of the time, however busy the files are. */
static void look_soon(ice_watch *self) {
    uint64_t delay = ICE__MAX(self->look_time, SETTLING_MILLISECONDS);
    self->looks_again = self->is_looking;
    if (!self->is_looking && uv_timer_get_due_in(&self->timer) > delay)
        uv_timer_start(&self->timer, on_timer, delay, 0);
}

static void on_event(uv_fs_event_t *events, const char *name, int kinds, int status) {
    (void)name, (void)kinds, (void)status;
    look_soon(events->data);
}

static void on_woken(uv_async_t *signal) { look_soon(signal->data); }

/* ---- Folders --------------------------------------------------------------------------------- */

static bool has_path(const ice__buffer *paths, const char *path, size_t length) {
    for (size_t at = 0; at < paths->length; at += strlen(paths->bytes + at) + 1)
        if (strncmp(paths->bytes + at, path, length) == 0 && !paths->bytes[at + length])
            return true;
    return false;
}

static void list_folders(const ice__source *source, ice__buffer *paths, size_t *count) {
    for (size_t i = 0; i < source->file_count && *count < MOST_FOLDERS; i++) {
        const char *path = ice__file_path(source->files[i]);
        size_t length = path[0] == '/' ? ICE__MAX((size_t)(strrchr(path, '/') - path), 1) : 0;
        if (!length || has_path(paths, path, length) || !ice__buffer_room(paths, length + 1))
            continue;
        ice__buffer_append(paths, path, length);
        ice__buffer_append(paths, "", 1);
        ++*count;
    }
}

/* A folder that cannot be watched is left to the timer. */
static void watch_folder(ice_watch *self, const char *path) {
    for (size_t i = 0; i < self->folder_count; i++)
        if (strcmp(self->folders[i]->path, path) == 0) return;
    folder *added = ice__alloc(NULL, 1, sizeof *added + strlen(path) + 1);
    if (!added) return;
    memcpy(added->path, path, strlen(path) + 1);
    uv_fs_event_init(self->loop, &added->events);
    adopt(self, &added->events);
    self->folders[self->folder_count++] = added;
    (void)uv_fs_event_start(&added->events, on_event, path, 0);
    self->looks_again = true; /* for what happened between the look and now */
}

static void watch_folders(ice_watch *self) {
    const ice__buffer *paths = &self->paths;
    for (size_t i = self->folder_count; i--;) {
        folder *old = self->folders[i];
        if (has_path(paths, old->path, strlen(old->path))) continue;
        uv_close((uv_handle_t *)&old->events, on_closed);
        self->folders[i] = self->folders[--self->folder_count];
    }
    for (size_t at = 0; at < paths->length; at += strlen(paths->bytes + at) + 1)
        watch_folder(self, paths->bytes + at);
}

/* ---- Looking --------------------------------------------------------------------------------- */

static void look(uv_work_t *work) {
    ice_watch *self = work->data;
    const ice__upkeep *upkeep = &self->view->upkeep;
    self->changes = ice_view_changes(self->view);
    size_t count = 0;
    self->paths.length = 0;
    uv_mutex_lock(self->view->lock);
    for (size_t i = 0; i < upkeep->input_count; i++)
        if (upkeep->followers[i])
            list_folders(ice__follower_source(upkeep->followers[i]), &self->paths, &count);
    uv_mutex_unlock(self->view->lock);
}

/* A file that is missing or broken is most likely being replaced or written, so that is news only
 * once it has lasted. Each run of failures is news once. */
static bool is_news(ice_watch *self) {
    ice_status status = ice_error_status(self->changes->error);
    uint64_t now = uv_now(self->loop);
    if (status == ICE_CANCELLED) return true;
    if (status == ICE_OK) {
        self->failing_since = 0;
        return ice_row_count(self->changes) > 0;
    }
    if (self->failing_since == UINT64_MAX) return false;
    if (!self->failing_since) self->failing_since = now;
    if ((status == ICE_IO || status == ICE_MALFORMED) &&
        now - self->failing_since < self->options.patience_milliseconds)
        return false;
    self->failing_since = UINT64_MAX;
    return true;
}

static void after_look(uv_work_t *work, int status) {
    (void)status;
    ice_watch *self = work->data;
    self->is_looking = false;
    if (!self->is_stopped) {
        uv_update_time(self->loop);
        self->look_time = uv_now(self->loop) - self->look_time;
        watch_folders(self);
        uv_timer_start(&self->timer, on_timer, self->options.poll_milliseconds, 0);
        if (self->looks_again) look_soon(self);
    }
    ice_table *changes = self->changes;
    bool tells = !self->is_stopped && is_news(self);
    /* Changes that were taken for a watch that has stopped are the next reader's. */
    if (self->is_stopped && ice_row_count(changes))
        ice__view_give_back(self->view, ice_retain(changes));
    if (!tells || self->options.loop) self->changes = NULL;
    if (!tells) ice_release(changes);
    if (tells && self->options.loop) self->options.callback(self->options.context, changes);
    let_go(self);
}

/* The caller's loop is never blocked. The watch's own is run by a thread that has come to wait. */
static void on_timer(uv_timer_t *timer) {
    ice_watch *self = timer->data;
    if (self->changes) { /* not handed over yet */
        uv_timer_start(timer, on_timer, SETTLING_MILLISECONDS, 0);
        return;
    }
    self->is_looking = true;
    self->look_time = uv_now(self->loop);
    self->holds++;
    if (self->options.loop) {
        uv_queue_work(self->loop, &self->work, look, after_look);
        return;
    }
    look(&self->work);
    after_look(&self->work, 0);
    if (self->changes) uv_stop(self->loop);
}

/* ---- Handles --------------------------------------------------------------------------------- */

static ice_error *open_handles(ice_watch *self) {
    self->loop = self->options.loop ? self->options.loop : &self->own_loop;
    int code = self->options.loop ? 0 : uv_loop_init(self->loop);
    if (code) return ice__fail_system(-code, "cannot watch the view");
    if ((code = uv_async_init(self->loop, &self->waker.signal, on_woken)) != 0) {
        if (!self->options.loop) (void)uv_loop_close(self->loop);
        return ice__fail_system(-code, "cannot watch the view");
    }
    uv_timer_init(self->loop, &self->timer);
    uv_timer_init(self->loop, &self->deadline);
    adopt(self, &self->waker.signal);
    adopt(self, &self->timer);
    adopt(self, &self->deadline);
    self->work.data = self;
    uv_timer_start(&self->timer, on_timer, 0, 0);
    return NULL;
}

ice_error *ice_view_watch(ice_view *view, const ice_watch_options *options, ice_watch **out) {
    ice_watch_options whole;
    *out = NULL;
    ICE__TRY(ice__error_copy(ice_view_error(view)));
    ICE__TRY(ice__read_options(options, &whole, sizeof whole));
    if (!whole.loop != !whole.callback)
        return ice__fail(ICE_INVALID, "watch: takes a loop and a callback, or neither");
    if (!whole.poll_milliseconds) whole.poll_milliseconds = DEFAULT_POLL_MILLISECONDS;
    if (!whole.patience_milliseconds) whole.patience_milliseconds = DEFAULT_PATIENCE_MILLISECONDS;
    ice_watch *self = ice__alloc_zeroed(NULL, 1, sizeof *self);
    ICE__NEED(self);
    self->view = ice__view_retain(view);
    self->options = whole;
    ice_error *error = open_handles(self);
    if (error) {
        destroy(self);
        return error;
    }
    uv_mutex_lock(view->lock);
    self->waker.next = view->wakers;
    view->wakers = &self->waker;
    uv_mutex_unlock(view->lock);
    *out = self;
    return NULL;
}

static void on_deadline(uv_timer_t *timer) { uv_stop(timer->loop); }

ice_table *ice_watch_next(ice_watch *watch, uint64_t milliseconds) {
    if (!watch || watch->options.loop)
        return ice__table_failed(
            ice__fail(ICE_INVALID, "only a watch without a loop can be waited for"));
    uv_update_time(watch->loop);
    uv_timer_start(&watch->deadline, on_deadline, milliseconds, 0);
    uv_run(watch->loop, UV_RUN_DEFAULT);
    ice_table *changes = watch->changes;
    watch->changes = NULL;
    return changes;
}

void ice_watch_stop(ice_watch *watch) {
    if (!watch) return;
    ice_view *view = watch->view;
    uv_mutex_lock(view->lock);
    ice__waker **link = &view->wakers;
    while (*link != &watch->waker) link = &(*link)->next;
    *link = watch->waker.next;
    uv_mutex_unlock(view->lock);

    watch->is_stopped = true;
    uv_close((uv_handle_t *)&watch->waker.signal, on_closed);
    uv_close((uv_handle_t *)&watch->timer, on_closed);
    uv_close((uv_handle_t *)&watch->deadline, on_closed);
    for (size_t i = 0; i < watch->folder_count; i++)
        uv_close((uv_handle_t *)watch->folders[i], on_closed);
    if (watch->options.loop) return;
    uv_run(watch->loop, UV_RUN_DEFAULT);
    (void)uv_loop_close(watch->loop);
    destroy(watch);
}
