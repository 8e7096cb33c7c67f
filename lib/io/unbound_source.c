#include "io/unbound_source.h"

static ice_error *refuse_scan(ice__source *self, ice__run *run, const ice__scan *scan,
                              ice__stream **out) {
    (void)run, (void)scan, (void)out;
    return ice__fail(ICE_INVALID, "the table \"%s\" is unbound: it has columns and no rows",
                     self->description);
}

static const ice__source_class methods = {.scan = refuse_scan};

static ice_error *describe(ice__source *source, const char *name, const ice_column_type *columns) {
    ice__arena *arena = &source->arena;
    ice__field *fields = NULL;
    size_t count = 0;
    while (columns && columns[count].column) count++;
    ICE__NEW(fields, arena, count);
    for (size_t i = 0; i < count; i++) {
        const char *column = columns[i].column;
        if (!columns[i].type) return ice__fail(ICE_INVALID, "column \"%s\" has no type", column);
        ICE__NEED(fields[i].name = ice__arena_text(arena, column, strlen(column)));
        ICE__TRY(ice__type_parse(arena, columns[i].type, &fields[i].type));
    }
    source->schema = (ice__schema){fields, count};
    ICE__NEED(source->description = ice__arena_text(arena, name, strlen(name)));
    ice__digest_text(&source->identity, name);
    ice__schema_digest(&source->identity, source->schema);
    const char *repeated = NULL;
    ICE__TRY(ice__schema_repeated_name(source->schema, &repeated));
    return repeated ? ice__fail(ICE_INVALID, "two columns are named \"%s\"", repeated) : NULL;
}

ice_error *ice__unbound_source(const char *name, const ice_column_type *columns,
                               ice__source **out) {
    ICE__NEED(*out = ice__source_new(&methods, sizeof **out));
    ice_error *error = describe(*out, name, columns);
    if (error) ice__source_release(*out);
    return error;
}

bool ice__is_unbound(const ice__source *source) { return source->methods == &methods; }
