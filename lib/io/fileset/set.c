/* Opening a file set, and the sources that follow it when files change or types are settled. */
#include "io/fileset/set.h"

#include "base/memo.h"
#include "io/bytes/decode.h"
#include "io/text.h"

/* ---- Requests -------------------------------------------------------------------------------- */

static ice__request *retain_request(ice__request *request) {
    atomic_fetch_add(&request->references, 1);
    return request;
}

static void release_request(ice__request *request) {
    if (atomic_fetch_sub(&request->references, 1) != 1) return;
    ice__arena_free(&request->arena);
    ice__free(request);
}

static ice_error *keep_paths(ice__request *self, const char *first, const char *const *more) {
    self->root_count = 1;
    while (more && more[self->root_count - 1]) self->root_count++;
    ICE__NEW(self->roots, &self->arena, self->root_count);
    ice__digest_number(&self->identity, self->root_count);
    for (size_t i = 0; i < self->root_count; i++) {
        ICE__TRY(ice__root_make(&self->arena, i ? more[i - 1] : first, &self->roots[i]));
        ice__digest_text(&self->identity, self->roots[i].location.path);
    }
    const char *format = self->format->name, *name = self->roots[0].location.name;
    self->description = self->root_count == 1
                            ? ice__arena_format(&self->arena, "%s \"%s\"", format, name)
                            : ice__arena_format(&self->arena, "%s \"%s\" and %zu more", format,
                                                name, self->root_count - 1);
    ICE__NEED(self->description);
    return NULL;
}

static ice_error *keep_request(ice__request *self, const ice__fileset_request *given) {
    ice_file_options files = given->files ? *given->files : (ice_file_options){0};
    self->format = given->format;
    ice__digest_text(&self->identity, self->format->name);
    ICE__TRY(keep_paths(self, given->path, files.more_paths));
    if (given->description)
        ICE__NEED(self->description = ice__arena_format(&self->arena, "%s", given->description));
    ICE__TRY(ice__encoding_find(given->encoding, &self->encoding));
    ice__digest_text(&self->identity, self->encoding);
    self->hive_partitioning = files.hive_partitioning;
    self->append_only = files.append_only;
    ice__digest_add(&self->identity, (ice__digest){files.hive_partitioning, files.append_only});
    if (files.filename_column)
        ICE__NEED(self->filename_column = ice__arena_text(&self->arena, files.filename_column,
                                                          strlen(files.filename_column)));
    ice__digest_text(&self->identity, self->filename_column);
    if (!self->format->keep_options) return NULL;
    return self->format->keep_options(&self->arena, given->options, &self->identity,
                                      &self->options);
}

/* ---- Members --------------------------------------------------------------------------------- */

static ice__member *new_member(ice__request *request, size_t file_count) {
    ice__member *member = ice__alloc_zeroed(NULL, 1, sizeof *member);
    if (!member) return NULL;
    atomic_init(&member->references, 1);
    member->request = retain_request(request);
    member->part.options = request->options;
    member->part.file_count = file_count;
    return member;
}

static ice__member *retain_member(ice__member *member) {
    atomic_fetch_add(&member->references, 1);
    return member;
}

static void release_member(ice__member *member) {
    while (member && atomic_fetch_sub(&member->references, 1) == 1) {
        ice__member *earlier = member->earlier;
        ice__arena_free(&member->part.arena);
        ice__file_release(member->part.file);
        ice__file_release(member->origin);
        release_request(member->request);
        ice__free(member);
        member = earlier;
    }
}

static ice_error *skip_byte_order_mark(ice__part *part) {
    char first[3] = {0};
    ICE__TRY(ice__file_read(part->file, 0, ICE__MIN(part->file->size, sizeof first), first));
    if (memcmp(first, "\xFF\xFE", 2) == 0 || memcmp(first, "\xFE\xFF", 2) == 0)
        return ice__fail_in_text(part->file, 0,
                                 "the text is not UTF-8 but starts as UTF-16 does; read it with "
                                 "encoding=\"utf-16\"");
    part->start = memcmp(first, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    part->is_empty = part->start == part->file->size;
    return NULL;
}

static ice_error *open_text(ice__worker *worker, ice__member *member, ice__spool *spool,
                            bool whole_lines) {
    ice__part *part = &member->part;
    const ice__format *format = member->request->format;
    ICE__TRY(ice__text_open(worker, member->origin, member->request->encoding, spool, &part->file));
    if (whole_lines && part->file == member->origin)
        ICE__TRY(ice__file_drop_open_line(part->file, &worker->scratch));
    ICE__TRY(skip_byte_order_mark(part));
    part->is_empty &= !format->has_fixed_columns;
    if (part->is_empty) return NULL;

    ice_error *error = format->open(worker, part);
    if (!ice__text_ran_out(part->file)) {
        part->estimated_rows /= ice__text_share(part->file);
        return error;
    }
    ice_error_free(error);
    *part = (ice__part){part->arena, part->options, part->file, part->start, part->file_count};
    ICE__TRY(ice__text_complete(worker, part->file, spool));
    return format->open(worker, part);
}

typedef struct completion {
    ice__member *const *members;
    ice__spool *spool;
} completion;

static ice_error *complete_member(void *context, ice__worker *worker, size_t index) {
    const completion *self = context;
    return ice__text_complete(worker, self->members[index]->part.file, self->spool);
}

ice_error *ice__members_complete(ice__run *run, ice__member *const *members, size_t count) {
    size_t first = 0;
    while (first < count && ice__text_share(members[first]->part.file) == 1) first++;
    if (first == count) return NULL;
    completion self = {members, ice__spool_new()};
    ICE__NEED(self.spool);
    ice_error *error = ice__parallel(run, first, count, complete_member, &self);
    ice__spool_release(self.spool);
    return error;
}

/* ---- Sets ------------------------------------------------------------------------------------ */

static ice_error *refresh(ice__source *source, ice__run *run, ice__source **out);
static ice_error *confirm(ice__source *source, ice__run *run, const bool *wanted,
                          ice__source **out);

static void explain_type(ice__source *source, ice__run *run, size_t column, ice__buffer *out) {
    const ice__fileset *set = (ice__fileset *)source;
    const ice__format *format = set->request->format;
    if (!format->explain_type || column >= set->stored_count) return;
    size_t start = set->sighting_starts[column], end = set->sighting_starts[column + 1];
    format->explain_type(run, set->sightings + start, end - start, out);
}

static void statistics(ice__source *source, size_t column, ice__column_statistics *out) {
    const ice__fileset *set = (ice__fileset *)source;
    const ice__format *format = set->request->format;
    if (column >= set->stored_count) {
        out->distinct = (double)set->member_count;
        return;
    }
    size_t start = set->sighting_starts[column], end = set->sighting_starts[column + 1];
    for (size_t i = start; format->statistics && i < end; i++) {
        ice__column_statistics one = {0};
        format->statistics(set->sightings[i].part, set->sightings[i].column, &one);
        if (i == start) *out = one;
        /* Files with ranges apart share no values; others are taken to share most. */
        bool apart =
            one.has_range && out->has_range && (one.low > out->high || one.high < out->low);
        out->distinct =
            apart ? out->distinct + one.distinct : ICE__MAX(out->distinct, one.distinct);
        out->has_range &= one.has_range;
        out->low = ICE__MIN(out->low, one.low);
        out->high = ICE__MAX(out->high, one.high);
    }
}

#define CLASS(applies_tests, cheap_to_rescan)                                                      \
    {                                                                                              \
        applies_tests, cheap_to_rescan, ice__fileset_scan, refresh, confirm, explain_type,         \
            statistics                                                                             \
    }
static const ice__source_class classes[2][2] = {{CLASS(false, false), CLASS(false, true)},
                                                {CLASS(true, false), CLASS(true, true)}};

bool ice__file_set_traits_of(const ice__source *source, ice__file_set_traits *out) {
    if (source->methods->scan != ice__fileset_scan) return false;
    const ice__fileset *set = (const ice__fileset *)source;
    *out =
        (ice__file_set_traits){set->request->format->is_text,
                               source->schema.count > set->stored_count, set->request->append_only};
    return true;
}

const void *ice__fileset_options(const ice__source *source, const ice__format *format) {
    if (source->methods->scan != ice__fileset_scan) return NULL;
    const ice__request *request = ((const ice__fileset *)source)->request;
    return request->format == format ? request->options : NULL;
}

static void release_contents(void *object) {
    ice__fileset *set = object;
    for (size_t i = 0; i < set->member_count; i++) release_member(set->members[i]);
    release_request(set->request);
}

/* Sets `out` even on failure, for the caller to release. */
static ice_error *new_set(ice__request *request, size_t member_count, ice__fileset **out) {
    ice__fileset *set = *out = (ice__fileset *)ice__source_new(&classes[0][0], sizeof *set);
    ICE__NEED(set);
    set->request = retain_request(request);
    ICE__TRY(ice__arena_defer(&set->source.arena, release_contents, set));
    ICE__NEED(set->members = ice__arena_zeroed(&set->source.arena, member_count, sizeof(void *)));
    set->member_count = member_count;
    return NULL;
}

static ice_error *describe(ice__fileset *set, ice__arena *scratch) {
    ICE__TRY(ice__fileset_join(set, scratch));
    ice__source *source = &set->source;
    const ice__format *format = set->request->format;
    ice__file **files = ice__arena_alloc(&source->arena, set->member_count, sizeof(void *));
    ICE__NEED(files);
    source->cacheable = true;
    for (size_t i = 0; i < set->member_count; i++) {
        files[i] = set->members[i]->origin;
        source->cacheable &= ice__file_cacheable(files[i]);
        source->estimated_rows += set->members[i]->part.estimated_rows;
    }
    source->may_gain_columns = format->has_late_columns;
    source->files = files;
    source->file_count = set->member_count;
    source->description = set->request->description;
    source->identity = set->request->identity;
    /* Tests of what the paths give can rule out whole files. */
    bool wants_tests = format->applies_tests || source->schema.count > set->stored_count;
    source->methods = &classes[wants_tests][format->cheap_to_rescan];
    return NULL;
}

/* Gives the set, unless there was an error or it has just the members of `previous`. */
static ice_error *deliver(ice__fileset *set, const ice__fileset *previous, ice__arena *scratch,
                          ice_error *error, ice__source **out) {
    bool same = !error && previous && previous->member_count == set->member_count &&
                memcmp(previous->members, set->members, set->member_count * sizeof(void *)) == 0;
    if (!error && !same) error = describe(set, scratch);
    ice__arena_free(scratch);
    *out = error || same ? NULL : &set->source;
    if (!*out) ice__source_release((ice__source *)set);
    return error;
}

typedef struct opening {
    ice__fileset *set;
    ice__location *locations;
    ice__spool *spool;
    bool is_followed, whole_lines;
} opening;

/* Keeps the member from the previous set if its file stands, and otherwise opens the file. */
static ice_error *open_member(void *context, ice__worker *worker, size_t index) {
    const opening *self = context;
    ice__member **slot = &self->set->members[index];
    if (*slot && ice__file_stands((*slot)->origin)) return NULL;
    uint64_t known_size = *slot ? ice__file_size((*slot)->origin) : 0;
    release_member(*slot);
    ice__member *member = *slot = new_member(self->set->request, self->set->member_count);
    ICE__NEED(member);
    const ice__location *location = &self->locations[index];
    ICE__TRY(ice__file_open_at(worker, location->path, location->name, &member->origin));
    member->location = ice__is_url(location->path) ? location->path : member->origin->path;
    const ice__format *format = member->request->format;
    if (!format->is_text) member->part.file = ice__file_retain(member->origin);
    /* A last line that has been given out is not held back later. */
    bool whole_lines = self->whole_lines && ice__file_size(member->origin) != known_size;
    ICE__TRY(format->is_text ? open_text(worker, member, self->spool, whole_lines)
                             : format->open(worker, &member->part));
    ice__file_rest(member->origin);
    return NULL;
}

static ice_error *inherit_members(const opening *self, const ice__fileset *previous,
                                  ice__arena *scratch) {
    ice__memo known = {.arena = scratch};
    for (size_t i = 0; i < previous->member_count; i++) {
        const char *path = previous->members[i]->location;
        ICE__TRY(ice__memo_put(&known, ice__digest_of(path, strlen(path)), previous->members[i]));
    }
    for (size_t i = 0; i < self->set->member_count; i++) {
        const char *path = self->locations[i].path;
        ice__member *member = ice__memo_get(&known, ice__digest_of(path, strlen(path)));
        if (member) self->set->members[i] = retain_member(member);
    }
    return NULL;
}

static ice_error *open_members(opening *self, ice__run *run, ice__request *request,
                               const ice__fileset *previous, ice__arena *scratch) {
    size_t count;
    ICE__TRY(ice__roots_expand(run->workers, scratch, request->format, request->roots,
                               request->root_count, &self->locations, &count));
    ICE__TRY(new_set(request, count, &self->set));
    self->set->may_be_empty = self->is_followed;
    if (previous) ICE__TRY(inherit_members(self, previous, scratch));
    ICE__NEED(self->spool = ice__spool_new());
    return ice__parallel(run, 0, count, open_member, self);
}

static ice_error *open_set(ice__run *run, ice__request *request, const ice__fileset *previous,
                           opening self, ice__source **out) {
    ice__arena scratch = {0};
    ice_error *error = open_members(&self, run, request, previous, &scratch);
    ice__spool_release(self.spool);
    return deliver(self.set, previous, &scratch, error, out);
}

static ice_error *refresh(ice__source *source, ice__run *run, ice__source **out) {
    const ice__fileset *set = (ice__fileset *)source;
    return open_set(run, set->request, set, (opening){0}, out);
}

ice_error *ice__refresh_followed(ice__source *source, ice__run *run, bool whole_lines,
                                 ice__source **out) {
    const ice__fileset *set = (ice__fileset *)source;
    return open_set(run, set->request, set,
                    (opening){.is_followed = true, .whole_lines = whole_lines}, out);
}

ice_error *ice__fileset_open(ice__run *run, const ice__fileset_request *request,
                             ice__source **out) {
    ice__request *kept = ice__alloc_zeroed(NULL, 1, sizeof *kept);
    ICE__NEED(kept);
    atomic_init(&kept->references, 1);
    ice_error *error = keep_request(kept, request);
    if (!error) error = open_set(run, kept, NULL, (opening){0}, out);
    release_request(kept);
    return error;
}

static void release_original(void *request) { release_request(request); }

ice_error *ice__fileset_revise(ice__run *run, const ice__source *source, ice__reviser *revise,
                               const void *context, ice__source **out) {
    const ice__fileset *set = (const ice__fileset *)source;
    ice__request *copy = ice__alloc_zeroed(NULL, 1, sizeof *copy);
    ICE__NEED(copy);
    atomic_init(&copy->references, 1);
    size_t first = offsetof(ice__request, format);
    memcpy((char *)copy + first, (char *)set->request + first, sizeof *copy - first);
    *out = NULL;
    ice_error *error =
        ice__arena_defer(&copy->arena, release_original, retain_request(set->request));
    if (!error)
        error =
            revise(&copy->arena, context, (ice__schema){source->schema.fields, set->stored_count},
                   &copy->identity, &copy->options);
    if (!error && copy->options != set->request->options)
        error = open_set(run, copy, NULL, (opening){0}, out);
    release_request(copy);
    return error;
}

/* Replaces the member in `slot` if any of the wanted columns was a guess. */
static ice_error *confirm_member(ice__run *run, ice__member **slot, const bool *wanted) {
    ice__member *earlier = *slot, *member = new_member(earlier->request, earlier->part.file_count);
    ICE__NEED(member);
    member->earlier = retain_member(earlier);
    member->location = earlier->location;
    member->origin = ice__file_retain(earlier->origin);
    member->part.file = ice__file_retain(earlier->part.file);
    member->part.start = earlier->part.start;
    ice_error *error = member->request->format->confirm(run, &earlier->part, wanted, &member->part);
    bool replaced = !error && member->part.state;
    if (replaced) *slot = member;
    release_member(replaced ? earlier : member);
    return error;
}

static ice_error *confirm_members(ice__run *run, const ice__fileset *previous, const bool *wanted,
                                  ice__arena *scratch, ice__fileset **out) {
    ICE__TRY(new_set(previous->request, previous->member_count, out));
    ICE__TRY(ice__members_complete(run, previous->members, previous->member_count));
    for (size_t i = 0; i < previous->member_count; i++) {
        const ice__part *part = &previous->members[i]->part;
        (*out)->members[i] = retain_member(previous->members[i]);
        if (part->is_empty) continue;
        bool *own = NULL;
        if (wanted) ICE__NEW(own, scratch, part->column_count);
        for (size_t j = 0; wanted && j < part->column_count; j++)
            own[j] = previous->columns[i][j] != ICE__NONE && wanted[previous->columns[i][j]];
        ICE__TRY(confirm_member(run, &(*out)->members[i], own));
    }
    return NULL;
}

static ice_error *confirm(ice__source *source, ice__run *run, const bool *wanted,
                          ice__source **out) {
    const ice__fileset *previous = (ice__fileset *)source;
    *out = NULL;
    if (!previous->request->format->confirm) return NULL;
    ice__fileset *set = NULL;
    ice__arena scratch = {0};
    ice_error *error = confirm_members(run, previous, wanted, &scratch, &set);
    return deliver(set, previous, &scratch, error, out);
}
