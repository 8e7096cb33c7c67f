#include "column/arrow/layout.h"

#include <stdlib.h>

/* The formats without parameters. A type is written in the first one that has its kind and unit. */
static const struct format {
    const char *text;
    ice__kind kind;
    ice__encoding encoding;
    uint8_t width;
    ice__unit unit;
    int64_t multiplier, divisor;
} formats[] = {
    {"n", ICE__NULL, ICE__ARROW_NULLS},
    {"b", ICE__BOOL, ICE__ARROW_BITS},
    {"c", ICE__INT8, ICE__ARROW_PLAIN},
    {"s", ICE__INT16, ICE__ARROW_PLAIN},
    {"i", ICE__INT32, ICE__ARROW_PLAIN},
    {"l", ICE__INT64, ICE__ARROW_PLAIN},
    {"C", ICE__UINT8, ICE__ARROW_PLAIN},
    {"S", ICE__UINT16, ICE__ARROW_PLAIN},
    {"I", ICE__UINT32, ICE__ARROW_PLAIN},
    {"L", ICE__UINT64, ICE__ARROW_PLAIN},
    {"f", ICE__FLOAT32, ICE__ARROW_PLAIN},
    {"e", ICE__FLOAT32, ICE__ARROW_HALF_FLOATS},
    {"g", ICE__FLOAT64, ICE__ARROW_PLAIN},
    {"u", ICE__STRING, ICE__ARROW_TEXT, 4},
    {"U", ICE__STRING, ICE__ARROW_TEXT, 8},
    {"vu", ICE__STRING, ICE__ARROW_TEXT_VIEWS},
    {"z", ICE__BINARY, ICE__ARROW_TEXT, 4},
    {"Z", ICE__BINARY, ICE__ARROW_TEXT, 8},
    {"vz", ICE__BINARY, ICE__ARROW_TEXT_VIEWS},
    {"tdD", ICE__DATE, ICE__ARROW_PLAIN},
    {"tdm", ICE__DATE, ICE__ARROW_RESIZED, 8, 0, 1, 86400000},
    {"ttu", ICE__TIME, ICE__ARROW_PLAIN, 0, ICE__MICROSECONDS},
    {"ttn", ICE__TIME, ICE__ARROW_PLAIN, 0, ICE__NANOSECONDS},
    {"tts", ICE__TIME, ICE__ARROW_RESIZED, 4, ICE__MICROSECONDS, 1000000, 1},
    {"ttm", ICE__TIME, ICE__ARROW_RESIZED, 4, ICE__MICROSECONDS, 1000, 1},
    {"tss:", ICE__TIMESTAMP, ICE__ARROW_PLAIN, 0, ICE__SECONDS},
    {"tsm:", ICE__TIMESTAMP, ICE__ARROW_PLAIN, 0, ICE__MILLISECONDS},
    {"tsu:", ICE__TIMESTAMP, ICE__ARROW_PLAIN, 0, ICE__MICROSECONDS},
    {"tsn:", ICE__TIMESTAMP, ICE__ARROW_PLAIN, 0, ICE__NANOSECONDS},
    {"tDs", ICE__DURATION, ICE__ARROW_PLAIN, 0, ICE__SECONDS},
    {"tDm", ICE__DURATION, ICE__ARROW_PLAIN, 0, ICE__MILLISECONDS},
    {"tDu", ICE__DURATION, ICE__ARROW_PLAIN, 0, ICE__MICROSECONDS},
    {"tDn", ICE__DURATION, ICE__ARROW_PLAIN, 0, ICE__NANOSECONDS},
    {"tin", ICE__INTERVAL, ICE__ARROW_PLAIN, 0, ICE__NANOSECONDS},
    {"tiM", ICE__INTERVAL, ICE__ARROW_MONTHS, 0, ICE__MONTHS},
    {"tiD", ICE__INTERVAL, ICE__ARROW_DAY_TIMES, 0, ICE__NANOSECONDS},
    {"+l", ICE__LIST, ICE__ARROW_LISTS, 4},
    {"+L", ICE__LIST, ICE__ARROW_LISTS, 8},
    {"+vl", ICE__LIST, ICE__ARROW_LIST_VIEWS, 4},
    {"+vL", ICE__LIST, ICE__ARROW_LIST_VIEWS, 8},
    {"+w:", ICE__LIST, ICE__ARROW_FIXED_LISTS},
    {"w:", ICE__BINARY, ICE__ARROW_FIXED_TEXT},
    {"+m", ICE__MAP, ICE__ARROW_LISTS, 4},
    {"+s", ICE__STRUCT, ICE__ARROW_STRUCTS},
    {"d:", ICE__DECIMAL, ICE__ARROW_RESIZED, 16, 0, 1, 1},
};

static const struct format *format_of_type(const ice__type *type) {
    bool unit_matters = type->kind >= ICE__TIME && type->kind <= ICE__DURATION;
    const struct format *format = formats;
    while (format->kind != type->kind || (unit_matters && format->unit != type->unit)) format++;
    return format;
}

/* A format that ends with a colon has parameters after it. */
static const struct format *format_named(const char *text) {
    for (size_t i = 0; i < ICE__COUNT(formats); i++) {
        if (formats[i].text[0] != text[0]) continue;
        size_t length = strlen(formats[i].text);
        if (strncmp(text, formats[i].text, length + (formats[i].text[length - 1] != ':')) == 0)
            return &formats[i];
    }
    return NULL;
}

static ice__layout layout_of(const struct format *format, const ice__type *type) {
    ice__layout layout = {format->encoding, type, format->width, format->multiplier,
                          format->divisor};
    if (type && type->storage == ICE__I128) layout.encoding = ICE__ARROW_PLAIN;
    return layout;
}

ice_error *ice__layout_of_type(ice__arena *arena, const ice__type *type, ice__layout *out) {
    *out = layout_of(format_of_type(type), type);
    out->built_here = true;
    ICE__NEW(out->children, arena, type->children.count);
    for (size_t i = 0; i < type->children.count; i++)
        ICE__TRY(ice__layout_of_type(arena, type->children.fields[i].type, &out->children[i]));
    if (type->storage != ICE__TEXT) return NULL;
    ice__layout *coded = NULL;
    ICE__NEW(coded, arena, 3);
    coded[0] = (ice__layout){ICE__ARROW_DICTIONARY, type, .children = coded + 1};
    coded[1] = (ice__layout){ICE__ARROW_PLAIN, ICE__TYPE(UINT32)};
    coded[2] = *out;
    out->coded = coded;
    return NULL;
}

static ice_error *unsupported(const struct ArrowSchema *schema) {
    return ice__fail(ICE_UNSUPPORTED,
                     "column \"%s\" has the Arrow format \"%s\", which Icefold does not read",
                     schema->name ? schema->name : "", schema->format);
}

/* "precision,scale" and perhaps ",bits". */
static ice_error *read_decimal(ice__arena *arena, const struct ArrowSchema *schema,
                               ice__layout *out) {
    char *next = NULL;
    long precision = strtol(schema->format + 2, &next, 10);
    long scale = *next == ',' ? strtol(next + 1, &next, 10) : -1;
    long bits = *next == ',' ? strtol(next + 1, &next, 10) : 128;
    if (precision < 1 || precision > ICE__MAX_DECIMAL_DIGITS || scale < 0 || scale > precision ||
        (bits != 32 && bits != 64 && bits != 128 && bits != 256))
        return unsupported(schema);
    ICE__NEED(out->type = ice__decimal_type(arena, (unsigned)precision, (unsigned)scale));
    out->width = (size_t)bits / 8;
    if (out->width == out->type->width) out->encoding = ICE__ARROW_PLAIN;
    return NULL;
}

static ice_error *read_layout(ice__arena *arena, const struct ArrowSchema *schema, unsigned depth,
                              ice__layout *out);

static ice_error *read_nested(ice__arena *arena, const struct ArrowSchema *schema, ice__kind kind,
                              unsigned depth, ice__layout *out) {
    size_t count = (size_t)schema->n_children;
    ice__field *fields = NULL;
    ICE__NEW(fields, arena, count);
    ICE__NEW(out->children, arena, count);
    for (size_t i = 0; i < count; i++) {
        const struct ArrowSchema *child = schema->children[i];
        ICE__TRY(read_layout(arena, child, depth + 1, &out->children[i]));
        fields[i] = (ice__field){child->name ? child->name : "", out->children[i].type};
    }
    if (kind == ICE__STRUCT) {
        out->type = ice__struct_type(arena, (ice__schema){fields, count});
    } else if (count == 1 && kind == ICE__LIST) {
        out->type = ice__list_type(arena, fields->type);
    } else if (count == 1 && fields->type->children.count == 2) {
        const ice__field *pair = fields->type->children.fields;
        ICE__NEED(out->type = ice__map_type(arena, pair[0].type, pair[1].type));
        out->children->type = ice__item_type(out->type);
    } else {
        return unsupported(schema);
    }
    ICE__NEED(out->type);
    return NULL;
}

static ice_error *read_dictionary(ice__arena *arena, const struct ArrowSchema *schema,
                                  unsigned depth, ice__layout *out) {
    if (!ice__is_integer(out->type)) return unsupported(schema);
    ice__layout *children = NULL;
    ICE__NEW(children, arena, 2);
    children[0] = *out;
    ICE__TRY(read_layout(arena, schema->dictionary, depth + 1, &children[1]));
    *out = (ice__layout){ICE__ARROW_DICTIONARY, children[1].type, .children = children};
    return NULL;
}

static ice_error *read_layout(ice__arena *arena, const struct ArrowSchema *schema, unsigned depth,
                              ice__layout *out) {
    if (depth > ICE__MAX_TYPE_DEPTH)
        return ice__fail(ICE_UNSUPPORTED, "a type nests over %d deep", ICE__MAX_TYPE_DEPTH);
    const struct format *format = format_named(schema->format);
    if (!format) return unsupported(schema);
    const char *parameters = schema->format + strlen(format->text);
    *out = layout_of(format, NULL);
    if (format->encoding == ICE__ARROW_FIXED_LISTS || format->encoding == ICE__ARROW_FIXED_TEXT)
        out->width = strtoul(parameters, NULL, 10);

    if (format->kind >= ICE__LIST)
        ICE__TRY(read_nested(arena, schema, format->kind, depth, out));
    else if (format->kind == ICE__DECIMAL)
        ICE__TRY(read_decimal(arena, schema, out));
    else if (format->kind >= ICE__TIME)
        ICE__NEED(out->type = ice__temporal_type(arena, format->kind, format->unit,
                                                 *parameters ? parameters : NULL));
    else
        out->type = &ice__simple_types[format->kind];
    return schema->dictionary ? read_dictionary(arena, schema, depth, out) : NULL;
}

ice_error *ice__layout_from_arrow(ice__arena *arena, const struct ArrowSchema *schema,
                                  ice__layout *out) {
    return read_layout(arena, schema, 0, out);
}

/* A consumer may move a child away, so each schema owns its own text. */
static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    }
    ice__arena_free(schema->private_data);
    ice__free(schema->private_data);
    schema->release = NULL;
}

/* Arrow forbids NULL for a map's entries and keys: `required_levels` counts down to the key. */
static ice_error *write_schema(ice__field field, unsigned required_levels,
                               struct ArrowSchema *out) {
    const ice__type *type = field.type;
    ice__arena *arena = ice__alloc_zeroed(NULL, 1, sizeof *arena);
    ICE__NEED(arena);
    *out = (struct ArrowSchema){.flags = required_levels ? 0 : ARROW_FLAG_NULLABLE,
                                .release = release_schema,
                                .private_data = arena};
    ICE__NEED(out->name = ice__arena_text(arena, field.name, strlen(field.name)));
    out->format = type->kind == ICE__DECIMAL
                      ? ice__arena_format(arena, "d:%u,%u", type->precision, type->scale)
                      : ice__arena_format(arena, "%s%s", format_of_type(type)->text,
                                          type->zone ? type->zone : "");
    ICE__NEED(out->format);

    struct ArrowSchema *children = NULL;
    ICE__NEW_ZEROED(children, arena, type->children.count);
    ICE__NEW(out->children, arena, type->children.count);
    for (size_t i = 0; i < type->children.count; i++) {
        out->children[out->n_children++] = &children[i];
        unsigned required = type->kind == ICE__MAP ? 2 : required_levels == 2 && i == 0;
        ICE__TRY(write_schema(type->children.fields[i], required, &children[i]));
    }
    return NULL;
}

ice_error *ice__schema_to_arrow(ice__schema schema, struct ArrowSchema *out) {
    ice__type columns = {.kind = ICE__STRUCT, .storage = ICE__FIELDS, .children = schema};
    out->release = NULL;
    ice_error *error = write_schema((ice__field){"", &columns}, 1, out);
    if (error && out->release) out->release(out);
    return error;
}
