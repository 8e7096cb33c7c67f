/* Which casts there are, what happens to a value that does not convert, and nested values. */
#include "column/format.h"
#include "kernel/scalar/conversion.h"
#include "kernel/scalar/logic.h"

static ice_error *convert(ice__conversion *conversion, const ice__type *type);

static ice_error *share(ice__conversion *conversion) {
    conversion->out->values = conversion->in->values;
    return NULL;
}

static ice_error *all_null(ice__conversion *conversion) {
    return ice__vector_nulls(conversion->arena, conversion->out->type, conversion->rows,
                             conversion->out);
}

static ice_error *convert_items(ice__conversion *lists) {
    ice__vector items;
    ice__conversion part = {lists->arena, lists->isa, &items, lists->out->children};
    ICE__TRY(ice__list_items(lists->arena, lists->in, lists->rows, &items, &part.rows));
    ICE__TRY(ice__vector_flatten(lists->arena, &items, part.rows, &items));
    ICE__TRY(convert(&part, ice__item_type(lists->out->type)));

    ice__span *spans = memcpy(lists->out->values, lists->in->values, lists->rows * sizeof *spans);
    ice__spans_pack(spans, lists->in->valid, lists->rows, 0);
    lists->out->item_count = part.rows;
    for (size_t row = 0; part.has_lost && row < lists->rows; row++)
        if (memchr(part.lost + spans[row].start, 1, spans[row].length)) ice__lose(lists, row);
    return NULL;
}

/* Fields go by name if the structs share any, and otherwise by position. */
static size_t source_field(ice__schema from, ice__schema to, size_t field) {
    for (size_t i = 0; i < to.count; i++)
        if (ice__schema_find(from, to.fields[(field + i) % to.count].name) != ICE__NONE)
            return ice__schema_find(from, to.fields[field].name);
    return from.count == to.count ? field : ICE__NONE;
}

static ice_error *convert_fields(ice__conversion *structs) {
    ice__schema from = structs->in->type->children, to = structs->out->type->children;
    for (size_t i = 0; i < to.count; i++) {
        ice__conversion part = {structs->arena, structs->isa,
                                &structs->in->children[source_field(from, to, i)],
                                &structs->out->children[i], structs->rows};
        ICE__TRY(convert(&part, to.fields[i].type));
        for (size_t row = 0; part.has_lost && row < structs->rows; row++)
            if (part.lost[row]) ice__lose(structs, row);
    }
    return NULL;
}

static ice_error *parse_nested(ice__conversion *conversion) {
    const ice__vector *texts = conversion->in;
    ice__vector parts;
    ICE__TRY(ice__split_nested(conversion, &parts));
    conversion->out->valid = parts.valid;
    conversion->in = &parts;
    ice_error *error =
        (parts.type->kind == ICE__STRUCT ? convert_fields : convert_items)(conversion);
    conversion->in = texts;
    return error;
}

/* How to cast between two types. Without a converter there is no way. */
typedef struct route {
    ice__converter *converter;
    bool always;
} route;

static route nested_route(const ice__type *from, const ice__type *to) {
    if (from->kind == ICE__STRING) return (route){parse_nested};
    if (from->kind != to->kind) return (route){0};
    route found = {to->kind == ICE__STRUCT ? convert_fields : convert_items, true};
    for (size_t i = 0; i < to->children.count; i++) {
        size_t source = source_field(from->children, to->children, i);
        if (source == ICE__NONE) return (route){0};
        ice__castability part =
            ice__castability_of(from->children.fields[source].type, to->children.fields[i].type);
        if (part == ICE__NEVER_CASTS) return (route){0};
        found.always &= part == ICE__ALWAYS_CASTS;
    }
    return found;
}

static route exact_route(const ice__type *from, const ice__type *to) {
    return (route){ice__exact_to_exact, ice__exact_always_fits(from, to)};
}

static route number_route(const ice__type *from, const ice__type *to) {
    bool is_float = ice__is_float(from);
    if (to->kind == ICE__BOOL) return (route){ice__number_to_bool, true};
    if (ice__is_float(to))
        return is_float ? (route){ice__float_to_float, to->kind == ICE__FLOAT64}
                        : (route){ice__exact_to_float, true};
    bool counts_time = to->kind == ICE__TIMESTAMP || to->kind == ICE__DURATION;
    if (ice__is_numeric(to) || (counts_time && from->kind != ICE__BOOL))
        return is_float ? (route){ice__float_to_exact} : exact_route(from, to);
    return (route){to->kind == ICE__INTERVAL && ice__is_integer(from) ? ice__to_interval : NULL};
}

static route temporal_route(const ice__type *from, const ice__type *to) {
    switch (from->kind) {
    case ICE__DATE: return to->kind == ICE__TIMESTAMP ? exact_route(from, to) : (route){0};
    case ICE__TIME: return to->kind == ICE__TIME ? exact_route(from, to) : (route){0};
    case ICE__TIMESTAMP:
        if (to->kind == ICE__TIME) return (route){ice__timestamp_to_time, true};
        return to->kind == ICE__DATE || to->kind == ICE__TIMESTAMP ? exact_route(from, to)
                                                                   : (route){0};
    case ICE__DURATION:
        if (to->kind == ICE__INTERVAL)
            return (route){ice__to_interval,
                           from->unit == ICE__NANOSECONDS && to->unit == ICE__NANOSECONDS};
        if (ice__is_float(to)) return (route){ice__exact_to_float, true};
        return to->kind == ICE__DURATION || ice__is_numeric(to) ? exact_route(from, to)
                                                                : (route){0};
    default:
        if (to->kind == ICE__INTERVAL)
            return to->unit <= from->unit ? (route){share, true} : (route){ice__to_interval};
        return (route){to->kind == ICE__DURATION || ice__is_numeric(to) ? ice__from_interval
                                                                        : NULL};
    }
}

static route find_route(const ice__type *from, const ice__type *to) {
    if (from->kind == ICE__NULL) return (route){all_null, true};
    if (from->storage == ICE__TEXT && to->storage == ICE__TEXT)
        return from->kind == ICE__BINARY && to->kind == ICE__STRING ? (route){ice__binary_to_string}
                                                                    : (route){share, true};
    if (to->kind == ICE__STRING) return (route){ice__to_text, true};
    if (ice__is_nested(from) || ice__is_nested(to)) return nested_route(from, to);
    if (ice__type_equal(from, to)) return (route){share, true};
    if (from->kind == ICE__STRING) return (route){ice__from_text};
    if (to->kind == ICE__NULL || from->kind == ICE__BINARY) return (route){0};
    return from->kind <= ICE__DECIMAL ? number_route(from, to) : temporal_route(from, to);
}

ice__castability ice__castability_of(const ice__type *from, const ice__type *to) {
    route found = find_route(from, to);
    return !found.converter ? ICE__NEVER_CASTS : found.always ? ICE__ALWAYS_CASTS : ICE__MAY_CAST;
}

/* Makes what was lost NULL. Of a list or struct only that part is; a map cannot lose a key. */
static ice_error *convert(ice__conversion *conversion, const ice__type *type) {
    ice__vector *out = conversion->out;
    size_t rows = conversion->rows;
    if (out->type != type) ICE__TRY(ice__vector_new(conversion->arena, type, rows, out));
    out->valid = conversion->in->valid;
    ICE__NEW(conversion->lost, conversion->arena, rows);
    ICE__TRY(find_route(conversion->in->type, type).converter(conversion));
    if (!conversion->has_lost || type->kind == ICE__LIST || type->kind == ICE__STRUCT) return NULL;

    ICE__TRY(ice__vector_own_validity(conversion->arena, out, rows));
    ICE__FOR_ISA(ice__logic_loops, conversion->isa)
        ->combine(ICE__AND_NOT, out->valid, conversion->lost, rows, out->valid);
    return NULL;
}

static ice_error *convert_strictly(ice__conversion *conversion, const ice__type *type) {
    ICE__TRY(convert(conversion, type));
    if (!conversion->has_lost) return NULL;
    size_t row = 0;
    while (!conversion->lost[row]) row++;
    return ice__fail(ICE_VALUE, "cannot %s %s to %s", conversion->rounding ? "round" : "cast",
                     ice__cell_describe(conversion->arena, conversion->in, row),
                     ice__type_name(conversion->arena, type));
}

ice_error *ice__cast_vector(ice__arena *arena, ice__isa isa, const ice__vector *in, size_t rows,
                            const ice__type *type, bool or_null, ice__vector *out) {
    ice__vector result = {0};
    ice__conversion conversion = {arena, isa, in, &result, rows};
    ICE__TRY(or_null ? convert(&conversion, type) : convert_strictly(&conversion, type));
    *out = result;
    return NULL;
}

static ice__conversion conversion_of(const ice__call *call) {
    return (ice__conversion){call->arena, call->isa,  &call->args[0],
                             call->out,   call->rows, call->options};
}

ice_error *ice__cast_kernel(const ice__call *call) {
    ice__conversion conversion = conversion_of(call);
    return convert_strictly(&conversion, call->out->type);
}

ice_error *ice__try_cast_kernel(const ice__call *call) {
    ice__conversion conversion = conversion_of(call);
    return convert(&conversion, call->out->type);
}
