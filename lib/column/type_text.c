/* Types as text, in ibis's spelling. */

#include "column/type.h"

#include "base/ascii.h"

static const char *const kind_names[] = {
    "null",   "boolean",   "int8",     "int16",    "int32",   "int64",  "uint8",  "uint16",
    "uint32", "uint64",    "float32",  "float64",  "decimal", "string", "binary", "date",
    "time",   "timestamp", "interval", "interval", "array",   "map",    "struct"};

static const struct {
    const char *name;
    ice__kind kind;
} other_names[] = {
    {"bool", ICE__BOOL},       {"int", ICE__INT64},     {"integer", ICE__INT64},
    {"bigint", ICE__INT64},    {"float", ICE__FLOAT64}, {"double", ICE__FLOAT64},
    {"float16", ICE__FLOAT32}, {"str", ICE__STRING},    {"text", ICE__STRING},
    {"varchar", ICE__STRING},  {"bytes", ICE__BINARY},  {"datetime", ICE__TIMESTAMP},
    {"list", ICE__LIST},
};

static const char *const unit_names[] = {"s", "ms", "us", "ns", "D", "M"};

static bool is_word_character(char c) {
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' ||
           (c & 0x80);
}

/* A name that is not one word goes in double quotes, with its own doubled. */
static void format_field_name(ice__buffer *out, const char *name) {
    bool plain = *name;
    for (const char *c = name; *c; c++) plain &= is_word_character(*c);
    if (!plain) ice__buffer_put(out, "\"");
    for (const char *c = name; *c; c++)
        ice__buffer_append(out, *c == '"' ? "\"\"" : c, 1 + (*c == '"'));
    if (!plain) ice__buffer_put(out, "\"");
}

static void format_children(ice__buffer *out, ice__schema children, bool named) {
    ice__buffer_put(out, "<");
    for (size_t i = 0; i < children.count; i++) {
        if (i) ice__buffer_put(out, ", ");
        if (named) {
            format_field_name(out, children.fields[i].name);
            ice__buffer_put(out, ": ");
        }
        ice__type_format(out, children.fields[i].type);
    }
    ice__buffer_put(out, ">");
}

void ice__type_format(ice__buffer *out, const ice__type *type) {
    ice__buffer_put(out, kind_names[type->kind]);
    switch (type->kind) {
    case ICE__DECIMAL: ice__buffer_format(out, "(%u, %u)", type->precision, type->scale); break;
    case ICE__TIME:
    case ICE__TIMESTAMP: {
        bool scaled = type->unit != ICE__MICROSECONDS;
        if (type->zone) ice__buffer_format(out, "('%s'%s", type->zone, scaled ? ", " : ")");
        if (scaled) ice__buffer_format(out, "%s%u)", type->zone ? "" : "(", type->unit * 3);
        break;
    }
    case ICE__DURATION:
    case ICE__INTERVAL:
        if (type->kind == ICE__DURATION || type->unit != ICE__NANOSECONDS)
            ice__buffer_format(out, "('%s')", unit_names[type->unit]);
        break;
    case ICE__LIST: format_children(out, type->children, false); break;
    case ICE__MAP: format_children(out, ice__item_type(type)->children, false); break;
    case ICE__STRUCT: format_children(out, type->children, true); break;
    default: break;
    }
}

const char *ice__type_spelling(ice__arena *arena, const ice__type *type) {
    ice__buffer text = {0};
    ice__type_format(&text, type);
    return ice__buffer_finish(&text, arena);
}

const char *ice__type_name(ice__arena *arena, const ice__type *type) {
    const char *name = ice__type_spelling(arena, type);
    return name ? name : "?";
}

typedef struct parser {
    ice__arena *arena;
    const char *text, *next;
} parser;

static ice_error *unknown_type(const parser *self) {
    return ice__fail(ICE_INVALID, "unknown type \"%.200s\"", self->text);
}

static bool accept(parser *self, char wanted) {
    self->next += strspn(self->next, " \t\n");
    if (*self->next != wanted) return false;
    self->next += wanted != '\0';
    return true;
}

static ice_error *expect(parser *self, char wanted) {
    return accept(self, wanted) ? NULL : unknown_type(self);
}

static bool accept_number(parser *self, unsigned *out) {
    self->next += strspn(self->next, " ");
    size_t digits = strspn(self->next, "0123456789");
    if (!digits || digits > 4) return false;
    for (*out = 0; digits--;) *out = *out * 10 + (unsigned)(*self->next++ - '0');
    return true;
}

/* A word, or text in either kind of quotes. */
static ice_error *parse_name(parser *self, const char **out) {
    int quote = accept(self, '"') ? '"' : accept(self, '\'') ? '\'' : 0;
    ice__buffer name = {0};
    for (; *self->next && (quote || is_word_character(*self->next)); self->next++) {
        if (*self->next == quote && *++self->next != quote) {
            quote = 0;
            break;
        }
        ice__buffer_append(&name, self->next, 1);
    }
    ICE__NEED(*out = ice__buffer_finish(&name, self->arena));
    return quote ? unknown_type(self) : NULL;
}

static ice_error *parse_decimal(parser *self, const ice__type **out) {
    unsigned precision = 0, scale = 0;
    if (!accept_number(self, &precision) || (accept(self, ',') && !accept_number(self, &scale)))
        return unknown_type(self);
    if (!precision || precision > ICE__MAX_DECIMAL_DIGITS || scale > precision)
        return ice__fail(ICE_INVALID,
                         "%s: a decimal has 1 to %d digits, and no more after the point",
                         self->text, ICE__MAX_DECIMAL_DIGITS);
    *out = ice__decimal_type(self->arena, precision, scale);
    return NULL;
}

/* A zone, a number of fractional digits, or both. */
static ice_error *parse_clock(parser *self, ice__kind kind, const ice__type **out) {
    const char *zone = NULL;
    unsigned digits = 6;
    if (!accept_number(self, &digits)) {
        ICE__TRY(parse_name(self, &zone));
        if (kind == ICE__TIME || (accept(self, ',') && !accept_number(self, &digits)))
            return unknown_type(self);
    }
    if (digits > 9) return unknown_type(self);
    ice__unit unit = (ice__unit)((digits + 2) / 3);
    if (kind == ICE__TIME) unit = ICE__MAX(unit, ICE__MICROSECONDS);
    *out = ice__temporal_type(self->arena, kind, unit, zone);
    return NULL;
}

static ice_error *parse_interval(parser *self, const ice__type **out) {
    static const struct {
        const char *name;
        ice__unit unit;
    } units[] = {{"Y", ICE__MONTHS},        {"Q", ICE__MONTHS},      {"M", ICE__MONTHS},
                 {"W", ICE__DAYS},          {"D", ICE__DAYS},        {"h", ICE__SECONDS},
                 {"m", ICE__SECONDS},       {"s", ICE__SECONDS},     {"ms", ICE__MILLISECONDS},
                 {"us", ICE__MICROSECONDS}, {"ns", ICE__NANOSECONDS}};
    const char *name = NULL;
    ICE__TRY(parse_name(self, &name));
    for (size_t i = 0; i < ICE__COUNT(units); i++) {
        if (strcmp(name, units[i].name) != 0) continue;
        ice__kind kind = units[i].unit >= ICE__DAYS ? ICE__INTERVAL : ICE__DURATION;
        *out = ice__temporal_type(self->arena, kind, units[i].unit, NULL);
        return NULL;
    }
    return unknown_type(self);
}

static ice_error *parse_type(parser *self, unsigned depth, const ice__type **out);

static ice_error *parse_nested(parser *self, ice__kind kind, unsigned depth,
                               const ice__type **out) {
    ICE__TRY(expect(self, '<'));
    ice__field *fields = NULL;
    size_t count = 0;
    for (; !accept(self, '>'); count++) {
        if (count) ICE__TRY(expect(self, ','));
        if (count == ice__next_power_of_two(count) || !count) {
            ice__field *before = fields;
            ICE__NEW(fields, self->arena, count * 2 + 1);
            if (count) memcpy(fields, before, count * sizeof *fields);
        }
        if (kind == ICE__STRUCT) {
            ICE__TRY(parse_name(self, &fields[count].name));
            ICE__TRY(expect(self, ':'));
        }
        ICE__TRY(parse_type(self, depth + 1, &fields[count].type));
    }
    if (kind == ICE__STRUCT)
        *out = ice__struct_type(self->arena, (ice__schema){fields, count});
    else if (kind == ICE__LIST && count == 1)
        *out = ice__list_type(self->arena, fields[0].type);
    else if (kind == ICE__MAP && count == 2)
        *out = ice__map_type(self->arena, fields[0].type, fields[1].type);
    else
        return unknown_type(self);
    return NULL;
}

static bool find_kind(const char *name, ice__kind *out) {
    for (size_t i = ICE__COUNT(kind_names); i--;) {
        *out = (ice__kind)i;
        if (ice__casecmp(name, kind_names[i]) == 0) return true;
    }
    for (size_t i = 0; i < ICE__COUNT(other_names); i++) {
        *out = other_names[i].kind;
        if (ice__casecmp(name, other_names[i].name) == 0) return true;
    }
    return false;
}

static ice_error *parse_type(parser *self, unsigned depth, const ice__type **out) {
    if (depth > ICE__MAX_TYPE_DEPTH)
        return ice__fail(ICE_UNSUPPORTED, "a type nests over %d deep", ICE__MAX_TYPE_DEPTH);
    (void)accept(self, '!'); /* ibis's mark for "not nullable" */
    const char *name = NULL;
    ice__kind kind = ICE__NULL;
    ICE__TRY(parse_name(self, &name));
    if (!find_kind(name, &kind)) return unknown_type(self);

    if (kind >= ICE__LIST) {
        ICE__TRY(parse_nested(self, kind, depth, out));
    } else if ((kind == ICE__DECIMAL || kind >= ICE__TIME) && accept(self, '(')) {
        ICE__TRY(kind == ICE__DECIMAL    ? parse_decimal(self, out)
                 : kind == ICE__INTERVAL ? parse_interval(self, out)
                                         : parse_clock(self, kind, out));
        ICE__TRY(expect(self, ')'));
    } else {
        *out = &ice__simple_types[kind];
    }
    ICE__NEED(*out);
    return NULL;
}

ice_error *ice__type_parse(ice__arena *arena, const char *text, const ice__type **out) {
    parser self = {arena, text, text};
    ICE__TRY(parse_type(&self, 0, out));
    return expect(&self, '\0');
}
