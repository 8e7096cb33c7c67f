/* Parquet as a format of file sets. */
#include "io/formats.h"
#include "io/parquet/prune.h"
#include "io/parquet/row_groups.h"
#include "io/parquet/scan.h"

static ice_error *open_part(ice__worker *worker, ice__part *part) {
    (void)worker;
    ice__pq_file *file;
    ICE__NEW(file, &part->arena, 1);
    ICE__TRY(ice__pq_file_open(&part->arena, part->file, file));
    ice__schema columns = file->schema.root.type->children;
    const char **names;
    ICE__NEW(names, &part->arena, columns.count);
    for (size_t i = 0; i < columns.count; i++) names[i] = columns.fields[i].name;
    part->names = names;
    part->column_count = columns.count;
    part->is_empty = !columns.count && !file->rows;
    part->estimated_rows = (double)file->rows;
    part->state = file;
    return NULL;
}

static const ice__type *type_of(ice__sighting sighting) {
    const ice__pq_file *file = sighting.part->state;
    return file->schema.root.children[sighting.column].type;
}

static ice_error *type_column(ice__arena *arena, const ice__sighting *sightings, size_t count,
                              ice__typing *out) {
    *out = (ice__typing){type_of(sightings[0])};
    for (size_t i = 1; i < count; i++) {
        const ice__type *merged, *own = type_of(sightings[i]);
        const ice__part *part = sightings[i].part;
        ICE__TRY(ice__pq_merge_types(arena, out->type, own, &merged));
        if (!merged)
            return ice__fail(ICE_TYPE,
                             "%s: column \"%s\" is %s here, but %s in the files before it",
                             ice__file_name(part->file), part->names[sightings[i].column],
                             ice__type_name(arena, own), ice__type_name(arena, out->type));
        out->type = merged;
    }
    return NULL;
}

ice_error *ice__parquet_open(ice__run *run, const char *path, const ice_parquet_options *options,
                             ice__source **out) {
    static const char *const endings[] = {".parquet", ".parq", ".pq", NULL};
    static const ice__format format = {
        .name = "parquet",
        .endings = endings,
        .applies_tests = true,
        .cheap_to_rescan = true,
        .open = open_part,
        .type_column = type_column,
        .scan = ice__pq_scan,
        .row_groups = ice__pq_row_groups,
        .place_morsels = ice__pq_place_morsels,
        .statistics = ice__pq_column_statistics,
    };
    return ice__fileset_open(run, &(ice__fileset_request){&format, options, path, options->files},
                             out);
}
