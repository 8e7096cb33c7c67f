#include "api/connection.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "lang/sql/sql.h"

#define MOST_THREADS 1024
#define DEFAULT_CACHE_LIMIT ((uint64_t)4 << 30)
#define LEAST_MEMORY_LIMIT ((uint64_t)4 << 20)
/* Each thread has buffers that cannot spill. */
#define BYTES_A_THREAD ((uint64_t)16 << 20)

const char *ice_version(void) { return ICE__VERSION; }

void ice_free(void *block) { ice__free(block); }

ice_error *ice__read_options(const void *given, void *whole, size_t size) {
    memset(whole, 0, size);
    if (!given) return NULL;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size)
        return ice__fail(ICE_INVALID, "an options struct must start with its size");
    memcpy(whole, given, ICE__MIN(size, given_size));
    for (size_t i = size; i < given_size; i++) {
        if (((const char *)given)[i])
            return ice__fail(ICE_UNSUPPORTED, "an option needs a newer Icefold than " ICE__VERSION);
    }
    return NULL;
}

static const char *environment(const char *name) {
    const char *value = getenv(name); /* NOLINT(concurrency-mt-unsafe): only the host can set one */
    return value && *value ? value : NULL;
}

static uint64_t default_memory_limit(void) {
    uint64_t total = uv_get_total_memory(), allowed = uv_get_constrained_memory();
    uint64_t limit = (allowed && allowed < total ? allowed : total) / 5 * 4;
    /* Under `ulimit -v` the host, its libraries and all stacks count too. */
    struct rlimit addresses;
    return getrlimit(RLIMIT_AS, &addresses) == 0 ? ICE__MIN(limit, addresses.rlim_cur / 2) : limit;
}

static void fill_defaults(ice_options *options) {
    const char *batch_rows = environment("ICEFOLD_BATCH_ROWS"),
               *no_optimizer = environment("ICEFOLD_NO_OPTIMIZER");
    if (!options->memory_limit) options->memory_limit = default_memory_limit();
    size_t affordable = ICE__MAX(options->memory_limit / BYTES_A_THREAD, 1);
    if (!options->threads)
        options->threads = ICE__MIN(ICE__MIN(uv_available_parallelism(), MOST_THREADS), affordable);
    if (!options->temp_dir) options->temp_dir = environment("TMPDIR");
    if (!options->temp_dir) options->temp_dir = "/var/tmp"; /* /tmp is often memory */
    if (!options->cache_dir) options->cache_dir = environment("ICEFOLD_CACHE_DIR");
    if (!options->data_dir) options->data_dir = environment("ICEFOLD_DATA_DIR");
    if (!options->isa) options->isa = environment("ICEFOLD_ISA");
    if (!options->batch_rows)
        options->batch_rows = batch_rows ? strtoul(batch_rows, NULL, 10) : ICE__MAX_BATCH_ROWS;
    options->no_optimizer |= no_optimizer && strcmp(no_optimizer, "0") != 0;
}

/* A folder that was named, or else Icefold's own under an XDG variable or that variable's default.
 * Leaves `*out` NULL for a user who has no home folder. */
static ice_error *find_folder(const char *named, const char *xdg_variable, const char *under_home,
                              char **out) {
    const char *shared = environment(xdg_variable);
    char home[PATH_MAX], here[PATH_MAX];
    ice__buffer path = {0};
    if (named && *named != '/' && uv_cwd(here, &(size_t){sizeof here}) == 0)
        ice__buffer_format(&path, "%s/", here);
    if (named)
        ice__buffer_put(&path, named);
    else if (shared && *shared == '/')
        ice__buffer_format(&path, "%s/icefold", shared);
    else if (uv_os_homedir(home, &(size_t){sizeof home}) == 0)
        ice__buffer_format(&path, "%s/%s/icefold", home, under_home);
    else
        return NULL;
    (void)ice__buffer_text(&path);
    ice_error *error = ice__buffer_check(&path);
    if (error) ice__buffer_free(&path);
    *out = path.bytes;
    return error;
}

static ice_error *open_cache(ice_connection *self, const ice_options *options) {
    char *path = NULL;
    ICE__TRY(find_folder(options->cache_dir, "XDG_CACHE_HOME", ".cache", &path));
    if (!path) return NULL;
    self->cache = ice__alloc(NULL, 1, sizeof *self->cache);
    if (!self->cache) ice__free(path);
    ICE__NEED(self->cache);
    *self->cache =
        (ice__cache){path, options->cache_limit ? options->cache_limit : DEFAULT_CACHE_LIMIT};
    self->context.settings.hash_reads = true;
    return NULL;
}

static ice_error *configure(ice_connection *self, const ice_options *given) {
    ice_options options;
    ICE__TRY(ice__read_options(given, &options, sizeof options));
    fill_defaults(&options);
    if (options.threads > MOST_THREADS)
        return ice__fail(ICE_INVALID, "threads must be at most %d", MOST_THREADS);
    if (options.memory_limit < LEAST_MEMORY_LIMIT)
        return ice__fail(ICE_INVALID, "memory_limit must be at least 4 MiB");
    if (!options.batch_rows || options.batch_rows > ICE__MAX_BATCH_ROWS)
        return ice__fail(ICE_INVALID, "batch_rows must be from 1 to %d", ICE__MAX_BATCH_ROWS);

    ice__settings *settings = &self->context.settings;
    *settings = (ice__settings){.threads = options.threads,
                                .batch_rows = options.batch_rows,
                                .cancellations = &self->cancellations,
                                .interrupted = options.interrupted,
                                .interrupted_context = options.interrupted_context,
                                .progress = options.progress,
                                .progress_context = options.progress_context};
    self->optimizes = !options.no_optimizer;
    ICE__TRY(ice__isa_choose(options.isa, &settings->isa));
    ICE__NEED(settings->temp_dir = self->temp_dir = ice__copy_text(options.temp_dir));
    ICE__NEED(settings->memory = ice__memory_create(options.memory_limit));
    ICE__NEED(settings->pool = ice__pool_create(options.threads));
    ICE__TRY(find_folder(options.data_dir, "XDG_DATA_HOME", ".local/share", &self->data_dir));
    return options.no_cache ? NULL : open_cache(self, &options);
}

static void destroy(ice__context *context) {
    ice_connection *self = (ice_connection *)context;
    ice__pool_destroy(context->settings.pool);
    ice__memory_release(context->settings.memory);
    ice__free(self->temp_dir);
    ice__free(self->data_dir);
    if (self->cache) ice__free(self->cache->path);
    ice__free(self->cache);
    ice_error_free(self->error);
    uv_mutex_destroy(&self->lock);
    uv_mutex_destroy(&self->change_lock);
    ice__free(self);
}

/* Stands for a connection that there was no memory for. It has no references. */
static const ice_error no_memory = {ICE_MEMORY, .is_static = true, .text = "out of memory"};
static const ice_connection unmade = {.error = (ice_error *)&no_memory};

static bool init_locks(ice_connection *self) {
    if (uv_mutex_init(&self->lock) != 0) return false;
    if (uv_mutex_init_recursive(&self->change_lock) == 0) return true;
    uv_mutex_destroy(&self->lock);
    return false;
}

ice_connection *ice_connect(const ice_options *options) {
    ice_connection *self = ice__alloc_zeroed(NULL, 1, sizeof *self);
    if (!self || !init_locks(self)) {
        ice__free(self);
        return (ice_connection *)&unmade;
    }
    self->context = (ice__context){
        .references = 1, .destroy = destroy, .collect = ice_collect, .sql = &ice__sql_form};
    self->error = ice__error_in(configure(self, options), "connect");
    return self;
}

const ice_error *ice_connection_error(const ice_connection *connection) {
    static const ice_error missing = {ICE_INVALID, .is_static = true,
                                      .text = "the connection is NULL"};
    return connection ? connection->error : &missing;
}

ice_error *ice__connection_check(const ice_connection *connection) {
    return ice__error_copy(ice_connection_error(connection));
}

void ice_disconnect(ice_connection *connection) {
    if (!connection || connection == &unmade) return;
    /* Named tables refer to their connection, and would keep it for ever. */
    ice__names_free(&connection->names);
    ice__context_release(&connection->context);
}

void ice_cancel(ice_connection *connection) {
    if (!ice_connection_error(connection)) connection->cancellations++;
}

const char *ice_isa(const ice_connection *connection) {
    return ice__isa_name(connection ? connection->context.settings.isa : ICE__PORTABLE);
}

void ice_last_run(ice_connection *connection, ice_run_stats *stats) {
    ice_run_stats latest = {0};
    if (!ice_connection_error(connection)) {
        uv_mutex_lock(&connection->lock);
        latest = connection->last_run;
        uv_mutex_unlock(&connection->lock);
    }
    latest.size = stats->size;
    memcpy(stats, &latest, ICE__MIN(sizeof latest, stats->size));
}

ice_error *ice_cache_info(ice_connection *connection, ice_cache_stats *stats) {
    ICE__TRY(ice__connection_check(connection));
    const ice__cache *cache = connection->cache;
    ice_cache_stats found = {stats->size};
    if (cache) {
        found.folder = cache->path;
        found.limit = cache->limit;
        ICE__TRY(ice__cache_trim(cache, UINT64_MAX, &found.results, &found.bytes));
    }
    memcpy(stats, &found, ICE__MIN(sizeof found, stats->size));
    return NULL;
}

ice_error *ice_cache_clear(ice_connection *connection) {
    ICE__TRY(ice__connection_check(connection));
    return connection->cache ? ice__cache_trim(connection->cache, 0, &(uint64_t){0}, &(uint64_t){0})
                             : NULL;
}

ice_error *ice__give_text(ice_error *error, ice__buffer *text, char **out) {
    (void)ice__buffer_text(text);
    if (!error) error = ice__buffer_check(text);
    if (error) ice__buffer_free(text);
    *out = text->bytes;
    return error;
}
