/* Evidence is a digest of the list of files, then for each file a header and its read records. */
#include "cache/evidence.h"

#include <stdlib.h>

typedef struct file_header {
    ice__stamp stamp;
    uint64_t settled, record_count;
} file_header;

/* Several sources may read one path, each through a file of its own. */
typedef struct read_path {
    ice__digest name;
    ice__file **files;
    size_t file_count;
    struct read_path *next;
} read_path;

typedef struct survey {
    ice__arena *arena;
    ice__memo seen, paths;
    ice__digest listing;
    read_path *first, **last;
} survey;

static ice__digest name_of(const ice__file *file) {
    return ice__digest_of(ice__file_path(file), strlen(ice__file_path(file)));
}

static ice_error *note_file(survey *self, ice__file *file) {
    ice__digest name = name_of(file);
    read_path *path = ice__memo_get(&self->paths, name);
    if (!path) {
        ICE__NEW_ZEROED(path, self->arena, 1);
        ICE__TRY(ice__memo_put(&self->paths, path->name = name, path));
        *self->last = path;
        self->last = &path->next;
    }
    ice__file **files = ice__arena_alloc(self->arena, path->file_count + 1, sizeof(void *));
    ICE__NEED(files);
    for (size_t i = 0; i < path->file_count; i++) files[i] = path->files[i];
    files[path->file_count++] = file;
    path->files = files;
    return NULL;
}

static ice_error *note_source(void *context, const ice__node *node, const ice__node **out) {
    survey *self = context;
    (void)out;
    const ice__source *source = node->source;
    if (node->kind != ICE__SCAN || ice__memo_get(&self->seen, ice__memo_key(source))) return NULL;
    ICE__TRY(ice__memo_put(&self->seen, ice__memo_key(source), source));
    ice__digest listing = source->identity;
    for (size_t i = 0; i < source->file_count; i++) {
        ice__digest_add(&listing, name_of(source->files[i]));
        ICE__TRY(note_file(self, source->files[i]));
    }
    if (!ice__memo_get(&self->seen, listing)) ice__digest_add(&self->listing, listing);
    return ice__memo_put(&self->seen, listing, source);
}

static ice_error *survey_files(ice__run *run, const ice__node *node, survey *out) {
    *out = (survey){&run->arena, {&run->arena}, {&run->arena}, .last = &out->first};
    return ice__node_rewrite(&(ice__planner){&run->arena}, node, note_source, out, &node);
}

/* Records that a stored result vouched for. They are evidence for whatever is computed from it. */
typedef struct inheritance {
    const ice__read_record *records;
    size_t count;
    const struct inheritance *next;
} inheritance;

static int compare_records(const void *a, const void *b) {
    const ice__read_record *x = a, *y = b;
    if (x->offset != y->offset) return x->offset < y->offset ? -1 : 1;
    return (x->length > y->length) - (x->length < y->length);
}

/* Drops the repeats among records, which must agree. */
static size_t distinct_records(ice__read_record *records, size_t count, bool *sound) {
    size_t kept = 0;
    if (count) qsort(records, count, sizeof *records, compare_records);
    for (size_t i = 0; i < count; i++) {
        if (!kept || compare_records(&records[kept - 1], &records[i]) != 0)
            records[kept++] = records[i];
        *sound &= ice__digest_equal(records[kept - 1].digest, records[i].digest);
    }
    return kept;
}

static bool same_stamp(ice__stamp a, ice__stamp b) {
    return a.size == b.size && ice__digest_equal(a.rest, b.rest);
}

static ice_error *write_path(ice__witness *witness, const read_path *path, ice__buffer *out,
                             bool *sound) {
    file_header header = {ice__file_stamp(path->files[0]), true};
    size_t header_at = out->length;
    ice__buffer_append(out, &header, sizeof header);
    for (size_t i = 0; i < path->file_count; i++) {
        ice__read_record *records = NULL;
        size_t count = 0;
        bool consistent = false;
        ICE__TRY(
            ice__file_ledger(path->files[i], &witness->run->arena, &records, &count, &consistent));
        ice__buffer_append(out, records, count * sizeof *records);
        *sound &= consistent && same_stamp(header.stamp, ice__file_stamp(path->files[i]));
        header.settled &= ice__file_settled(path->files[i]);
    }
    for (const inheritance *more = ice__memo_get(&witness->files, path->name); more;
         more = more->next)
        ice__buffer_append(out, more->records, more->count * sizeof *more->records);
    ICE__TRY(ice__buffer_check(out));

    size_t records_at = header_at + sizeof header;
    header.record_count =
        distinct_records((ice__read_record *)(out->bytes + records_at),
                         (out->length - records_at) / sizeof(ice__read_record), sound);
    out->length = records_at + header.record_count * sizeof(ice__read_record);
    memcpy(out->bytes + header_at, &header, sizeof header);
    return NULL;
}

ice_error *ice__evidence_write(ice__witness *witness, const ice__node *node, ice__buffer *out,
                               bool *sound) {
    survey files;
    ICE__TRY(survey_files(witness->run, node, &files));
    ice__buffer_append(out, &files.listing, sizeof files.listing);
    *sound = true;
    for (const read_path *path = files.first; path; path = path->next)
        ICE__TRY(write_path(witness, path, out, sound));
    return ice__buffer_check(out);
}

/* A range to hash again. */
typedef struct doubt {
    ice__file *file;
    const ice__read_record *record;
} doubt;

typedef struct inquiry {
    doubt *doubts;
    size_t count, capacity;
} inquiry;

static const ice_error differs = {
    .status = ICE_IO, .is_static = true, .text = "a file has changed"};

static ice_error *hash_again(void *context, ice__worker *worker, size_t task) {
    const doubt *range = &((const inquiry *)context)->doubts[task];
    char *bytes = NULL;
    ICE__NEW(bytes, &worker->scratch, range->record->length);
    ice__digest digest = {0};
    ICE__TRY(ice__file_digest(range->file, range->record->offset, range->record->length, bytes,
                              &digest));
    worker->run->bytes_verified += range->record->length;
    return ice__digest_equal(digest, range->record->digest) ? NULL : (ice_error *)&differs;
}

static ice_error *inherit(ice__witness *witness, const read_path *path,
                          const ice__read_record *records, size_t count) {
    inheritance *more = NULL;
    ICE__NEW(more, &witness->run->arena, 1);
    *more = (inheritance){records, count, ice__memo_get(&witness->files, path->name)};
    return ice__memo_put(&witness->files, path->name, more);
}

/* Checks what stamps can settle, and lists the rest. */
static ice_error *compare_stamps(const survey *files, const char *next, const char *end,
                                 inquiry *open, ice__verdict *out) {
    for (const read_path *path = files->first; path; path = path->next) {
        const file_header *header = (const file_header *)next;
        const ice__read_record *records = (const ice__read_record *)(header + 1);
        if ((size_t)(end - next) < sizeof *header) return (ice_error *)&differs;
        next = (const char *)(records + header->record_count);
        ice__file *file = path->files[0];
        for (size_t i = 0; i < path->file_count; i++) {
            if (!same_stamp(ice__file_stamp(file), ice__file_stamp(path->files[i])))
                return (ice_error *)&differs;
        }
        if (header->stamp.size != ice__file_size(file)) return (ice_error *)&differs;
        if (header->settled && same_stamp(header->stamp, ice__file_stamp(file))) continue;
        if (ice__file_settled(file)) *out = ICE__NEWLY_SETTLED;
        ICE__TRY(
            ICE__RESERVE(NULL, open->doubts, open->capacity, open->count + header->record_count));
        for (size_t i = 0; i < header->record_count; i++)
            open->doubts[open->count++] = (doubt){file, &records[i]};
    }
    return NULL;
}

ice_error *ice__evidence_check(ice__witness *witness, const ice__node *node, const char *evidence,
                               size_t length, ice__verdict *out) {
    survey files;
    ICE__TRY(survey_files(witness->run, node, &files));
    *out = ICE__CHANGED;
    if (length < sizeof files.listing ||
        memcmp(evidence, &files.listing, sizeof files.listing) != 0)
        return NULL;
    const char *next = evidence + sizeof files.listing;

    inquiry open = {0};
    ice__verdict verdict = ICE__UNCHANGED;
    ice_error *error = compare_stamps(&files, next, evidence + length, &open, &verdict);
    if (!error) error = ice__parallel(witness->run, 0, open.count, hash_again, &open);
    ice__free(open.doubts);
    if (error) return error == &differs ? NULL : error;

    for (const read_path *path = files.first; path; path = path->next) {
        const file_header *header = (const file_header *)next;
        const ice__read_record *records = (const ice__read_record *)(header + 1);
        next = (const char *)(records + header->record_count);
        ICE__TRY(inherit(witness, path, records, header->record_count));
    }
    *out = verdict;
    return NULL;
}
