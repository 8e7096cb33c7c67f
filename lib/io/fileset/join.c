/* One schema from many files: columns joined by name, then those that the paths give. */
#include "io/fileset/set.h"

#include "base/memo.h"

typedef struct joiner {
    ice__fileset *set;
    ice__arena *scratch;
    ice__memo by_name; /* of joined_column */
    struct joined_column *first, **end;
    size_t count;
} joiner;

typedef struct joined_column {
    struct joined_column *next;
    const char *name;
    size_t sighting_count;
    size_t index; /* in the schema, or ICE__NONE */
} joined_column;

static joined_column *find(const joiner *self, const char *name) {
    return ice__memo_get(&self->by_name, ice__digest_of(name, strlen(name)));
}

static ice_error *count_sighting(joiner *self, const char *name) {
    joined_column *column = find(self, name);
    if (!column) {
        ICE__NEW_ZEROED(column, self->scratch, 1);
        ICE__TRY(ice__memo_put(&self->by_name, ice__digest_of(name, strlen(name)), column));
        column->name = name;
        *self->end = column;
        self->end = &column->next;
        self->count++;
    }
    column->sighting_count++;
    return NULL;
}

static ice_error *gather_names(joiner *self, size_t *files_with_columns) {
    ice__fileset *set = self->set;
    ICE__NEW(set->name_counts, &set->source.arena, set->member_count);
    for (size_t i = 0; i < set->member_count; i++) {
        const ice__part *part = &set->members[i]->part;
        *files_with_columns += part->column_count > 0;
        for (size_t j = 0; j < part->column_count; j++)
            ICE__TRY(count_sighting(self, part->names[j]));
        set->name_counts[i] = self->count;
    }
    if (self->count || set->may_be_empty) return NULL;
    if (set->member_count > 1)
        return ice__fail(ICE_MALFORMED, "the %zu files of %s are all empty", set->member_count,
                         set->request->description);
    return ice__fail(ICE_MALFORMED, "%s is empty: it has no columns",
                     ice__file_name(set->members[0]->origin));
}

/* Numbers the files' columns, and lists where each is found. */
static ice_error *place_columns(joiner *self, ice__field *fields) {
    ice__fileset *set = self->set;
    ice__arena *arena = &set->source.arena;
    size_t total = 0, named = 0;
    ICE__NEW(set->names, arena, self->count);
    ICE__NEW(set->name_columns, arena, self->count);
    ICE__NEW_ZEROED(set->sighting_starts, arena, self->count + 1);
    for (joined_column *column = self->first; column; column = column->next) {
        if (column->index != ICE__NONE) column->index = set->stored_count++;
        set->names[named] = column->name;
        set->name_columns[named++] = column->index;
        if (column->index == ICE__NONE) continue;
        fields[column->index].name = column->name;
        /* Filling in the sightings moves this on to the start of the next column. */
        set->sighting_starts[column->index + 1] = total;
        total += column->sighting_count;
    }
    ICE__NEW(set->sightings, arena, total);
    ICE__NEW(set->columns, arena, set->member_count);
    for (size_t i = 0; i < set->member_count; i++) {
        const ice__part *part = &set->members[i]->part;
        ICE__NEW(set->columns[i], arena, part->column_count);
        for (size_t j = 0; j < part->column_count; j++) {
            size_t index = set->columns[i][j] = find(self, part->names[j])->index;
            if (index != ICE__NONE)
                set->sightings[set->sighting_starts[index + 1]++] = (ice__sighting){part, j};
        }
    }
    return NULL;
}

static ice_error *type_columns(ice__fileset *set, ice__field *fields) {
    const ice__format *format = set->request->format;
    ICE__NEW_ZEROED(set->typings, &set->source.arena, set->stored_count);
    for (size_t i = 0; i < set->stored_count; i++) {
        size_t start = set->sighting_starts[i], end = set->sighting_starts[i + 1];
        ICE__TRY(format->type_column(&set->source.arena, set->sightings + start, end - start,
                                     &set->typings[i]));
        fields[i].type = set->typings[i].type;
    }
    if (!format->check_schema) return NULL;
    ice_error *error =
        format->check_schema(set->request->options, (ice__schema){fields, set->stored_count});
    return ice__error_in(error, "%s", set->request->roots[0].location.name);
}

static ice_error *filename_column(ice__fileset *set, ice__vector *out) {
    ICE__TRY(ice__vector_new(&set->source.arena, ICE__TYPE(STRING), set->member_count, out));
    for (size_t i = 0; i < set->member_count; i++) {
        const char *path = ice__file_path(set->members[i]->origin);
        ICE__TRY(ice__check_path_text(set->members[i], path));
        ((ice__string *)out->values)[i] = ice__string_from(path, strlen(path));
    }
    return NULL;
}

ice_error *ice__fileset_join(ice__fileset *set, ice__arena *scratch) {
    joiner self = {set, scratch, {.arena = scratch}, .end = &self.first};
    size_t files_with_columns = 0, added = 0;
    ICE__TRY(gather_names(&self, &files_with_columns));

    ice__schema keys;
    ice__vector *key_values;
    ICE__TRY(ice__hive_columns(set, scratch, &keys, &key_values));
    ice__field *fields, *added_fields;
    ICE__NEW(fields, &set->source.arena, self.count + keys.count + 1);
    ICE__NEW(added_fields, scratch, keys.count + 1);
    ICE__NEW(set->path_columns, &set->source.arena, keys.count + 1);
    for (size_t i = 0; i < keys.count; i++) {
        /* Some writers keep the partition columns in the files too, with their exact types. */
        joined_column *twin = find(&self, keys.fields[i].name);
        if (twin && twin->sighting_count == files_with_columns) continue;
        if (twin) twin->index = ICE__NONE;
        set->path_columns[added] = key_values[i];
        added_fields[added++] = keys.fields[i];
    }
    const char *name = set->request->filename_column;
    if (name) {
        if (find(&self, name) || ice__schema_find(keys, name) != ICE__NONE)
            return ice__fail(ICE_INVALID,
                             "%s already has a column \"%s\"; give filename= another name",
                             set->request->description, name);
        ICE__TRY(filename_column(set, &set->path_columns[added]));
        added_fields[added++] = (ice__field){name, ICE__TYPE(STRING)};
    }

    ICE__TRY(place_columns(&self, fields));
    ICE__TRY(type_columns(set, fields));
    memcpy(fields + set->stored_count, added_fields, added * sizeof *fields);
    set->source.schema = (ice__schema){fields, set->stored_count + added};
    return NULL;
}
