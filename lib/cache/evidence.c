/* Evidence is a digest of the list of files, and then that about each file. */
#include "cache/evidence.h"

#include "io/bytes/kinds.h"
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

ice_error *ice__file_evidence_read(ice__cursor *cursor, const ice__file_evidence **out,
                                   const ice__read_record **records) {
    ICE__TAKE(*out, cursor, 1);
    ICE__TAKE(*records, cursor, (*out)->record_count);
    return NULL;
}

bool ice__file_evidence_stands(const ice__file_evidence *evidence, ice__file *file,
                               bool append_only) {
    if (!ice__same_stamp(evidence->stamp, ice__file_stamp(file))) return false;
    if (evidence->settled) ice__file_trust(file);
    return evidence->settled || append_only;
}

void ice__file_evidence_renew(ice__witness *witness, const ice__file_evidence *evidence,
                              ice__file *file) {
    if (ice__file_evidence_stands(evidence, file, false) ||
        evidence->stamp.size != ice__file_size(file) || !ice__file_settled(file))
        return;
    *(ice__file_evidence *)evidence =
        (ice__file_evidence){ice__file_stamp(file), true, evidence->record_count};
    witness->has_renewed = true;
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

static bool may_be_unchanged(const read_path *path, const ice__file_evidence *evidence) {
    for (size_t i = 0; i < path->file_count; i++) {
        if (!ice__same_stamp(ice__file_stamp(path->files[0]), ice__file_stamp(path->files[i])))
            return false;
    }
    return evidence->stamp.size == ice__file_size(path->files[0]);
}

/* Checks what stamps can settle, and lists the rest as claims. */
static ice_error *compare_stamps(const survey *files, ice__cursor cursor, atomic_bool *refuted,
                                 ice__buffer *claims, ice__finding *out) {
    for (const read_path *path = files->first; path; path = path->next) {
        const ice__read_record *records = NULL;
        const ice__file_evidence *evidence = NULL;
        ice__file *file = path->files[0];
        ICE__TRY(ice__file_evidence_read(&cursor, &evidence, &records));
        if (!may_be_unchanged(path, evidence)) {
            out->changed = file;
            return NULL;
        }
        if (ice__file_evidence_stands(evidence, file, !path->may_be_edited)) continue;
        for (size_t i = 0; i < evidence->record_count; i++)
            ice__buffer_append(claims, &(ice__claim){file, records[i], refuted},
                               sizeof(ice__claim));
    }
    return ice__buffer_check(claims);
}

static ice_error *compare_files(ice__witness *witness, const survey *files, ice__cursor cursor,
                                ice__finding *out) {
    atomic_bool refuted = false;
    ice__buffer listed = {0};
    ice_error *error = compare_stamps(files, cursor, &refuted, &listed, out);
    ice__claim *claims = (ice__claim *)listed.bytes;
    size_t count = listed.length / sizeof *claims;
    if (!error && !out->changed) error = ice__witness_test(witness, claims, count);
    for (size_t i = 0; !error && !out->changed && i < count; i++) {
        if (!claims[i].holds) out->changed = claims[i].file;
    }
    ice__buffer_free(&listed);
    return error;
}

ice_error *ice__evidence_check(ice__witness *witness, const ice__node *const *nodes, size_t count,
                               ice__cursor *cursor, ice__finding *out) {
    survey files;
    const ice__digest *listing = NULL;
    *out = (ice__finding){0};
    ICE__TRY(survey_files(witness->run, nodes, count, &files));
    ICE__TAKE(listing, cursor, 1);
    if (!ice__digest_equal(*listing, files.listing)) return NULL;
    ICE__TRY(compare_files(witness, &files, *cursor, out));
    if (out->changed) return NULL;
    for (const read_path *path = files.first; path; path = path->next) {
        const ice__read_record *records = NULL;
        const ice__file_evidence *evidence = NULL;
        ICE__TRY(ice__file_evidence_read(cursor, &evidence, &records));
        ICE__TRY(ice__witness_vouch(witness, path->files[0], records, evidence->record_count));
        if (path->may_be_edited) ice__file_evidence_renew(witness, evidence, path->files[0]);
    }
    out->holds = true;
    return NULL;
}

static ice_error *hash_again(ice__witness *witness, const read_path *path) {
    ice__witness fresh = ice__witness_for(witness->run);
    ice__read_record *records = NULL;
    ice__claim *claims = NULL;
    atomic_bool refuted = false;
    size_t count = 0;
    ice__file *longest = path->files[0];
    for (size_t i = 1; i < path->file_count; i++) {
        if (ice__file_size(path->files[i]) > ice__file_size(longest)) longest = path->files[i];
    }
    ICE__TRY(ice__witness_records(witness, path->files, path->file_count, &records, &count,
                                  &(bool){true}));
    ICE__NEW(claims, &witness->run->arena, count);
    for (size_t i = 0; i < count; i++) claims[i] = (ice__claim){longest, records[i], &refuted};
    ICE__TRY(ice__witness_test(&fresh, claims, count));
    return refuted ? ice__fail_rewritten(longest) : NULL;
}

ice_error *ice__check_grown_files(ice__witness *witness, const ice__node *node) {
    survey files;
    ICE__TRY(survey_files(witness->run, &node, 1, &files));
    for (const read_path *path = files.first; path; path = path->next) {
        bool has_grown = false;
        for (size_t i = 0; i < path->file_count; i++) has_grown |= path->files[i]->has_grown;
        if (has_grown && path->may_be_edited) ICE__TRY(hash_again(witness, path));
    }
    return NULL;
}

const char *ice__finding_text(ice__arena *arena, ice__finding finding) {
    return finding.changed
               ? ice__arena_format(arena, "%s has changed", ice__file_name(finding.changed))
               : "the list of files has changed";
}

ice_error *ice__inherit_files(ice__run *run, const ice__node *node, ice__source *rows) {
    survey files;
    size_t count = 0;
    ICE__TRY(survey_files(run, &node, 1, &files));
    for (const read_path *path = files.first; path; path = path->next) count += path->file_count;
    ice__file **all = ice__arena_alloc(&run->arena, count, sizeof(void *));
    ICE__NEED(rows->files = all);
    for (const read_path *path = files.first; path; path = path->next) {
        for (size_t i = 0; i < path->file_count; i++) all[rows->file_count++] = path->files[i];
    }
    rows->identity = node->shape;
    ice__digest_add(&rows->identity, files.listing);
    rows->cacheable = true;
    return NULL;
}
