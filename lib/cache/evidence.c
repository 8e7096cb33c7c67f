/* Evidence is a digest of the list of files, and then that about each file. */
#include "cache/evidence.h"

#include "io/stretches.h"

ice_error *ice__file_evidence_write(ice__witness *witness, ice__file *const *files,
                                    size_t file_count, ice__buffer *out, bool *sound) {
    ice__read_record *records = NULL;
    size_t count = 0;
    ICE__TRY(ice__witness_records(witness, files, file_count, &records, &count, sound));
    ice__file_evidence evidence = {ice__file_stamp(files[0]), true, count};
    for (size_t i = 0; i < file_count; i++) evidence.settled &= ice__file_settled(files[i]);
    ice__buffer_append(out, &evidence, sizeof evidence);
    ice__buffer_append(out, records, count * sizeof *records);
    return ice__buffer_check(out);
}

const ice__file_evidence *ice__file_evidence_read(const char **cursor,
                                                  const ice__read_record **records) {
    const ice__file_evidence *evidence = (const ice__file_evidence *)*cursor;
    *records = (const ice__read_record *)(evidence + 1);
    *cursor = (const char *)(*records + evidence->record_count);
    return evidence;
}

bool ice__file_evidence_stands(const ice__file_evidence *evidence, const ice__file *file,
                               bool append_only) {
    return (evidence->settled || append_only) &&
           ice__same_stamp(evidence->stamp, ice__file_stamp(file));
}

/* Several sources may read one path, each through a file of its own. */
typedef struct read_path {
    ice__digest name;
    ice__file **files;
    size_t file_count;
    bool may_be_edited; /* some source has not promised otherwise */
    struct read_path *next;
} read_path;

typedef struct survey {
    ice__arena *arena;
    ice__memo seen, paths;
    ice__digest listing;
    read_path *first, **last;
} survey;

static ice_error *note_file(survey *self, ice__file *file, bool append_only) {
    ice__digest name = ice__path_digest(file);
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
    path->may_be_edited |= !append_only;
    return NULL;
}

static ice_error *note_source(void *context, const ice__node *node, const ice__node **out) {
    survey *self = context;
    (void)out;
    const ice__source *source = node->source;
    if (node->kind != ICE__SCAN || ice__memo_get(&self->seen, ice__memo_key(source))) return NULL;
    ICE__TRY(ice__memo_put(&self->seen, ice__memo_key(source), source));
    ice__file_set_traits traits = {0};
    (void)ice__file_set_traits_of(source, &traits);
    ice__digest listing = source->identity;
    for (size_t i = 0; i < source->file_count; i++) {
        ice__digest_add(&listing, ice__path_digest(source->files[i]));
        ICE__TRY(note_file(self, source->files[i], traits.append_only));
    }
    if (!ice__memo_get(&self->seen, listing)) ice__digest_add(&self->listing, listing);
    return ice__memo_put(&self->seen, listing, source);
}

static ice_error *survey_files(ice__run *run, const ice__node *const *nodes, size_t count,
                               survey *out) {
    *out = (survey){&run->arena, {&run->arena}, {&run->arena}, .last = &out->first};
    for (size_t i = 0; i < count; i++)
        ICE__TRY(ice__node_rewrite(&(ice__planner){&run->arena}, nodes[i], note_source, out,
                                   &(const ice__node *){0}));
    return NULL;
}

ice_error *ice__evidence_write(ice__witness *witness, const ice__node *const *nodes, size_t count,
                               ice__buffer *out, bool *sound) {
    survey files;
    ICE__TRY(survey_files(witness->run, nodes, count, &files));
    ice__buffer_append(out, &files.listing, sizeof files.listing);
    for (const read_path *path = files.first; path; path = path->next)
        ICE__TRY(ice__file_evidence_write(witness, path->files, path->file_count, out, sound));
    return ice__buffer_check(out);
}

/* Checks what stamps can settle, and lists the rest as claims. */
static ice__verdict compare_stamps(const survey *files, const char *cursor, atomic_bool *refuted,
                                   ice__buffer *claims) {
    ice__verdict verdict = ICE__UNCHANGED;
    for (const read_path *path = files->first; path; path = path->next) {
        const ice__read_record *records = NULL;
        const ice__file_evidence *evidence = ice__file_evidence_read(&cursor, &records);
        ice__file *file = path->files[0];
        for (size_t i = 0; i < path->file_count; i++) {
            if (!ice__same_stamp(ice__file_stamp(file), ice__file_stamp(path->files[i])))
                return ICE__CHANGED;
        }
        if (evidence->stamp.size != ice__file_size(file)) return ICE__CHANGED;
        if (ice__file_evidence_stands(evidence, file, !path->may_be_edited)) continue;
        if (ice__file_settled(file)) verdict = ICE__NEWLY_SETTLED;
        for (size_t i = 0; i < evidence->record_count; i++)
            ice__buffer_append(claims, &(ice__claim){file, records[i], refuted},
                               sizeof(ice__claim));
    }
    return verdict;
}

ice_error *ice__evidence_check(ice__witness *witness, const ice__node *const *nodes, size_t count,
                               const char **cursor, ice__verdict *out) {
    survey files;
    ICE__TRY(survey_files(witness->run, nodes, count, &files));
    *out = ICE__CHANGED;
    if (memcmp(*cursor, &files.listing, sizeof files.listing) != 0) return NULL;
    *cursor += sizeof files.listing;

    atomic_bool refuted = false;
    ice__buffer claims = {0};
    ice__verdict verdict = compare_stamps(&files, *cursor, &refuted, &claims);
    ice_error *error = ice__buffer_check(&claims);
    if (!error && verdict != ICE__CHANGED)
        error = ice__witness_test(witness, (ice__claim *)claims.bytes,
                                  claims.length / sizeof(ice__claim));
    ice__buffer_free(&claims);
    if (error || refuted || verdict == ICE__CHANGED) return error;

    for (const read_path *path = files.first; path; path = path->next) {
        const ice__read_record *records = NULL;
        size_t record_count = ice__file_evidence_read(cursor, &records)->record_count;
        ICE__TRY(ice__witness_vouch(witness, path->files[0], records, record_count));
    }
    *out = verdict;
    return NULL;
}
