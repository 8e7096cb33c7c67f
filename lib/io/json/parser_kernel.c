/* The parser's loops. A function is given where its text starts, and gives where it ends, or NULL
 * once it has set the parser's fault. */
#include <math.h>
#include <stdlib.h>

#include "io/json/tokens.h"

#define APART static __attribute__((noinline))

typedef ice__json_parser parser;
typedef ice__json_node node;
typedef ice__json_link link;

static const char *fail(parser *self, const char *at, const char *cause) {
    self->fault = (ice__json_fault){at, cause};
    return NULL;
}

static const char *fail_with(parser *self, const char *at, ice_error *error) {
    self->fault = (ice__json_fault){at, .error = error};
    return NULL;
}

static uint64_t offset_of(const parser *self, const char *at) {
    return self->offset + (uint64_t)(at - self->text);
}

/* ---- Scalars --------------------------------------------------------------------------------- */

typedef struct text {
    const char *bytes;
    size_t length;
} text;

APART const char *unescape(parser *self, const char *at, text *out) {
    bool ascii = true;
    char *start = self->unescaped + (at - self->text), *to = start;
    for (;;) {
        size_t plain = first_bit(bits_from(self->stops, at) | (uint64_t)1 << 32);
        memcpy(to, at, 32);
        at += plain;
        to += plain;
        if (plain == 32) continue;
        while (*at == '\\') {
            char *character = to;
            const char *cause = unescape_one(&at, &to);
            if (ICE__UNLIKELY(cause)) return fail(self, at, cause);
            ascii &= to == character + 1;
        }
        if (*at == '"') break;
        if (*at == '\n' || *at == '\r') return fail(self, at, "a string is not closed on its line");
        if ((unsigned char)*at < ' ') return fail(self, at, "a string has a raw control character");
    }
    self->ascii &= ascii;
    *out = (text){start, (size_t)(to - start)};
    return at + 1;
}

/* `at` is at the opening quote. */
ICE__INLINE const char *parse_string(parser *self, const char *at, text *out) {
    const char *end = plain_end(self, at + 1);
    if (ICE__LIKELY(*end == '"')) {
        *out = (text){at + 1, (size_t)(end - at - 1)};
        return end + 1;
    }
    text unescaped = {0}; /* so that `out` can stay in registers */
    end = unescape(self, at + 1, &unescaped);
    *out = unescaped;
    return end;
}

/* A value of any kind. Of the rest, only what its readings call for is set. */
typedef struct value {
    unsigned readings;
    text text;
    int64_t integer; /* or a boolean, or microseconds */
    double real;
    int32_t days;
} value;

static void read_moment(value *string) {
    ice__moment moment;
    if (!ice__parse_moment(string->text.bytes, string->text.length, &moment)) return;
    string->readings = ice__moment_readings(&moment, &string->integer);
    string->days = moment.days;
}

static const char *parse_word(parser *self, const char *at, value *out) {
    static const struct {
        const char *spelling;
        value value;
    } words[] = {{"true", {ICE__READS_AS_BOOL, .integer = 1}},
                 {"false", {ICE__READS_AS_BOOL, .integer = 0}},
                 {"NaN", {ICE__READS_AS_FLOAT64, .real = NAN}},
                 {"Infinity", {ICE__READS_AS_FLOAT64, .real = INFINITY}},
                 {"-Infinity", {ICE__READS_AS_FLOAT64, .real = -INFINITY}}};
    for (size_t i = 0; i < ICE__COUNT(words); i++) {
        size_t length = strlen(words[i].spelling);
        if (memcmp(at, words[i].spelling, length) != 0) continue;
        *out = words[i].value;
        return at + length;
    }
    return fail(self, at, "a value was expected");
}

static const char *parse_number(parser *self, const char *at, value *out) {
    ice__numeral numeral;
    const char *end = ice__scan_numeral(at, self->end, &numeral);
    /* JSON is stricter about zeros and points. */
    if ((numeral.start[0] == '0' && ice__is_digit(numeral.start[1])) || (*end | 0x20) == 'e' ||
        numeral.end[-1] == '.')
        return fail(self, end, "a number is malformed");
    out->readings = ice__numeral_readings(&numeral, &out->integer, &out->real);
    /* The rest of the number may be still to come, and may change what it says about the type. */
    return end < self->end ? end : fail(self, end, "a number breaks off");
}

ICE__INLINE const char *stored(node *target, size_t row, const char *end) {
    target->valid[row] = 1;
    return end;
}

static const char *use_value(parser *self, node *target, size_t row, const value *found,
                             const char *start, const char *end) {
    if (target->action == ICE__JSON_SKIP) return end;
    if (target->action == ICE__JSON_SURVEY) {
        if (target->shape.readings & ~found->readings)
            ice__shape_narrow(&target->shape, found->readings, offset_of(self, start));
        if (!target->shape.readings) target->action = ICE__JSON_SKIP; /* text for good */
        return end;
    }
    if (target->action != ICE__JSON_TEXT && !(target->reading & found->readings))
        return fail_with(self, end, ice__wrong_guess());
    text spelled = *start == '"' ? found->text : (text){start, (size_t)(end - start)};
    switch (target->action) {
    case ICE__JSON_BOOL: ((uint8_t *)target->values)[row] = (uint8_t)found->integer; break;
    case ICE__JSON_FLOAT64: ((double *)target->values)[row] = found->real; break;
    case ICE__JSON_DATE: ((int32_t *)target->values)[row] = found->days; break;
    case ICE__JSON_INT64:
    case ICE__JSON_TIMESTAMP: ((int64_t *)target->values)[row] = found->integer; break;
    case ICE__JSON_TEXT:
        ((ice__string *)target->values)[row] = ice__string_from(spelled.bytes, spelled.length);
        break;
    default: break;
    }
    return stored(target, row, end);
}

/* ---- Values ---------------------------------------------------------------------------------- */

static const char *parse_object(parser *self, node *object, size_t row, const char *at);
static const char *parse_array(parser *self, node *array, size_t row, const char *at);

/* Takes any value for any node. */
APART const char *parse_any(parser *self, node *target, size_t row, const char *at) {
    at = skip_space(at);
    if (memcmp(at, "null", 4) == 0) return at + 4;
    value found = {0};
    const char *end;
    if (*at == '{' || *at == '[') {
        found.readings = *at == '{' ? ICE__READS_AS_STRUCT : ICE__READS_AS_LIST;
        if (target->type && target->action != ICE__JSON_TEXT && target->reading != found.readings)
            return fail_with(self, at, ice__wrong_guess());
        end = (*at == '{' ? parse_object : parse_array)(self, target, row, at + 1);
    } else if (*at == '"') {
        end = parse_string(self, at, &found.text);
        if (end && target->action != ICE__JSON_TEXT) read_moment(&found);
    } else {
        end = (ice__is_digit(at[*at == '-']) ? parse_number : parse_word)(self, at, &found);
    }
    return end ? use_value(self, target, row, &found, at, end) : NULL;
}

/* Kept apart from the loop over keys, where the compiler would take them for rare and slow them. */
APART bool quick_date(const char *at, int32_t *days) { return ice__quick_date(at, days); }
APART unsigned quick_timestamp(const char *at, size_t length, int64_t *microseconds) {
    return ice__quick_timestamp(at, length, microseconds);
}

ICE__INLINE const char *boolean_end(const char *at) {
    size_t is_false = *at == 'f';
    uint32_t rest = is_false ? ice__load_u32("alse") : ice__load_u32("true");
    return ice__load_u32(at + is_false) == rest ? at + is_false + 4 : NULL;
}

/* The end of a value that leaves a surveyed shape as it is, or NULL if it may not. */
ICE__INLINE const char *familiar_end(const parser *self, unsigned readings, const char *at) {
    plain_number number;
    int64_t integer;
    int32_t days;
    if (*at == '"') {
        const char *end = plain_end(self, ++at);
        size_t length = (size_t)(end - at);
        unsigned found = length == 10 && quick_date(at, &days)
                             ? ICE__READS_AS_DATE | ICE__READS_AS_TIMESTAMP
                             : quick_timestamp(at, length, &integer);
        return *end == '"' && !(readings & ~found) ? end + 1 : NULL;
    }
    if (readings == ICE__READS_AS_BOOL) return boolean_end(at);
    if (!find_number(self, at, true, &number)) return NULL;
    unsigned found = ICE__READS_AS_FLOAT64 | (number.point == number.end ? ICE__READS_AS_INT64 : 0);
    if (number.point == number.end && number.end > ALWAYS_EXACT_DIGITS) {
        if (!plain_integer(at, number, &integer)) return NULL;
        if (llabs(integer) > 1LL << 53) found = ICE__READS_AS_INT64;
    }
    return readings & ~found ? NULL : at + number.end;
}

/* Deals here with the usual spelling of what the node expects. */
ICE__INLINE const char *parse_value(parser *self, node *target, size_t row, const char *at) {
    plain_number number;
    text string;
    const char *end;
    switch (target->action) {
    case ICE__JSON_SKIP:
        if (*at == '"') return parse_string(self, at, &string);
        if (*at <= '9' && find_number(self, at, true, &number)) return at + number.end;
        if (*at == '{') return parse_object(self, target, row, at + 1);
        if (*at == '[') return parse_array(self, target, row, at + 1);
        if ((end = boolean_end(at))) return end;
        break;
    case ICE__JSON_SURVEY:
        if ((end = familiar_end(self, target->shape.readings, at))) return end;
        break;
    case ICE__JSON_NULLS: break;
    case ICE__JSON_BOOL:
        if (!(end = boolean_end(at))) break;
        ((uint8_t *)target->values)[row] = *at == 't';
        return stored(target, row, end);
    case ICE__JSON_INT64:
        if (find_number(self, at, false, &number) &&
            plain_integer(at, number, (int64_t *)target->values + row))
            return stored(target, row, at + number.end);
        break;
    case ICE__JSON_FLOAT64:
        if (find_number(self, at, true, &number) &&
            plain_float(at, number, (double *)target->values + row))
            return stored(target, row, at + number.end);
        break;
    case ICE__JSON_DATE:
        if (*at == '"' && at[11] == '"' && quick_date(at + 1, (int32_t *)target->values + row))
            return stored(target, row, at + 12);
        break;
    case ICE__JSON_TIMESTAMP:
        if (*at == '"' && *(end = plain_end(self, at + 1)) == '"' &&
            target->reading &
                quick_timestamp(at + 1, (size_t)(end - at - 1), (int64_t *)target->values + row))
            return stored(target, row, end + 1);
        break;
    case ICE__JSON_TEXT:
        if (*at != '"') break;
        if (!(end = parse_string(self, at, &string))) return NULL;
        ((ice__string *)target->values)[row] = ice__string_from_padded(string.bytes, string.length);
        return stored(target, row, end);
    case ICE__JSON_LIST:
        if (*at == '[') return stored(target, row, parse_array(self, target, row, at + 1));
        break;
    case ICE__JSON_STRUCT:
        if (*at == '{') return stored(target, row, parse_object(self, target, row, at + 1));
        break;
    default: __builtin_unreachable();
    }
    return memcmp(at, "null", 4) == 0 ? at + 4 : parse_any(self, target, row, at);
}

/* ---- Objects and arrays ---------------------------------------------------------------------- */

/* Adds a node for a key that is new, or with no name for an array's first item. */
APART node *discover(parser *self, node *parent, text name, const char *at) {
    node *child = NULL;
    ice_error *error;
    bool surveys = parent->action == ICE__JSON_SURVEY;
    if (parent->action == ICE__JSON_STRUCT)
        error = ice__wrong_guess();
    else if (parent->depth >= ICE__JSON_MAX_DEPTH)
        error = ice__fail(ICE_UNSUPPORTED, "values nest more than %d deep", ICE__JSON_MAX_DEPTH);
    else if (++*(surveys ? &self->surveyed_keys : &self->skipped_keys) > ICE__JSON_MAX_KEYS)
        error =
            ice__fail(ICE_UNSUPPORTED, "there are more than %d different keys", ICE__JSON_MAX_KEYS);
    else if (surveys && name.length && memchr(name.bytes, 0, name.length))
        error = ice__fail(ICE_UNSUPPORTED, "a key holds \\u0000, which a name cannot");
    else
        error = ice__json_add(self, parent, name.bytes, name.length,
                              surveys ? ICE__JSON_SURVEY : ICE__JSON_SKIP, &child);
    if (error) {
        fail_with(self, at, error);
        return NULL;
    }
    child->shape.first_at = offset_of(self, at);
    return child;
}

/* Takes a free link, or else each in turn. */
static void remember(parser *self, link *links, const char *start, const char *end, node *to) {
    size_t length = (size_t)(end - start);
    if (length > ICE__JSON_LINK_BYTES) return;
    if (links[ICE__JSON_LINKS - 1].length)
        links += self->replaced_links++ % ICE__JSON_LINKS;
    else
        while (links->length) links++;
    links->to = to;
    links->length = (uint32_t)length;
    links->unused = length < 32 ? UINT32_MAX << length : 0;
    memcpy(links->text, start, ICE__JSON_LINK_BYTES);
}

/* Parses the text that no link matched, up to the next value or past the end of the object. */
APART const char *learn_link(parser *self, node *object, link *links, const char *start,
                             node **to) {
    const char *at = skip_space(start);
    if (links != object->openers && *at != '}') {
        if (*at != ',') return fail(self, at, "a comma or } was expected");
        at = skip_space(at + 1);
    }
    *to = NULL;
    if (*at == '}') {
        at++;
    } else {
        text name;
        if (*at != '"') return fail(self, at, "a key in double quotes was expected");
        if (!(at = parse_string(self, at, &name))) return NULL;
        *to = ice__memo_get(&self->keys, ice__json_key(object, name.bytes, name.length));
        if (!*to && !(*to = discover(self, object, name, at))) return NULL;
        at = skip_space(at);
        if (*at != ':') return fail(self, at, "a colon was expected");
        at = skip_space(at + 1);
    }
    if (at < self->end) remember(self, links, start, at, *to);
    return at;
}

ICE__INLINE bool matches(const link *candidate, const char *at) {
    if ((equal_32(at, candidate->text) | candidate->unused) != UINT32_MAX) return false;
    if (ICE__LIKELY(candidate->length <= 32)) return true;
    size_t last = candidate->length - 32;
    return equal_32(at + last, candidate->text + last) == UINT32_MAX;
}

APART const char *fail_repeated(parser *self, const char *at, const node *key) {
    fail(self, at, "is repeated within one object");
    self->fault.key = key->shape.name;
    return NULL;
}

/* `at` is after the brace. */
static const char *parse_object(parser *self, node *object, size_t row, const char *at) {
    uint64_t number = ++self->objects;
    link *links = object->openers;
    for (;;) {
        node *key;
        const link *found = ICE__LIKELY(matches(links, at)) ? links
                            : matches(links + 1, at)        ? links + 1
                            : matches(links + 2, at)        ? links + 2
                                                            : NULL;
        if (ICE__LIKELY(found)) {
            at += found->length;
            key = found->to;
        } else {
            node *learned = NULL;
            if (!(at = learn_link(self, object, links, at, &learned))) return NULL;
            key = learned;
        }
        if (!key) return at;
        if (ICE__UNLIKELY(key->seen_in == number)) return fail_repeated(self, at, key);
        key->seen_in = number;
        at = parse_value(self, key, row, at);
        if (ICE__UNLIKELY(!at)) return NULL;
        links = key->followers;
    }
}

/* `at` is after the bracket. */
static const char *parse_array(parser *self, node *array, size_t row, const char *at) {
    node *item = array->item ? array->item : discover(self, array, (text){0}, at);
    if (!item) return NULL;
    bool stores = array->action == ICE__JSON_LIST;
    size_t first = item->count;
    for (at = skip_space(at); *at != ']';) {
        if (stores && ICE__UNLIKELY(item->count == item->capacity)) {
            ice_error *error = ice__json_grow(self, item);
            if (error) return fail_with(self, at, error);
        }
        size_t place = item->count;
        item->count += stores;
        if (!(at = parse_value(self, item, place, at))) break;
        at = skip_space(at);
        if (*at == ',') {
            at = skip_space(at + 1);
        } else if (*at != ']') {
            at = fail(self, at, "a comma or ] was expected");
            break;
        }
    }
    /* After a fault too, since the batch keeps the items of a row that was cut short. */
    if (stores)
        ((ice__span *)array->values)[row] =
            (ice__span){(uint32_t)first, (uint32_t)(item->count - first)};
    return at ? at + 1 : NULL;
}

/* ---- Rows ------------------------------------------------------------------------------------ */

static bool mark(const char *bytes, size_t blocks, uint64_t *stops, uint64_t *non_digits) {
    uint64_t non_ascii = 0;
    for (size_t i = 0; i < blocks; i++) {
        marks found = mark_64(bytes + 64 * i);
        stops[i] = found.stops;
        non_digits[i] = found.non_digits;
        non_ascii |= found.non_ascii;
    }
    return !non_ascii;
}

static const char *fail_between_rows(parser *self, const char *at, const char *cause) {
    self->fault = (ice__json_fault){at, cause, .between_rows = true};
    return NULL;
}

/* `at` is where a row, the end of the array or the end of the file may come. */
static const char *next_row(parser *self, const char *at) {
    at = skip_space(at);
    if (ICE__LIKELY(*at == '{')) return at;
    bool closed = !self->in_array;
    if (self->in_array && *at == ']') {
        closed = true;
        at = skip_space(at + 1);
        if (at < self->end) return fail_between_rows(self, at, "text follows the array of rows");
    }
    if (at < self->end || (closed && self->at_file_end)) return at;
    return fail_between_rows(self, at, "the array of rows is not closed");
}

static const char *first_row(parser *self, const char *at) {
    at = skip_space(at);
    self->in_array = *at == '[';
    return next_row(self, at + self->in_array);
}

static const char *parse_row(parser *self, const char *at) {
    if (*at != '{') return fail(self, at, "a row must be an object");
    if (!(at = parse_object(self, self->root, self->rows, at + 1))) return NULL;
    if (self->in_array) {
        at = skip_space(at);
        if (*at != ',' && *at != ']' && at < self->end)
            return fail_between_rows(self, at, "a comma or ] was expected");
        at += *at == ',';
    }
    return next_row(self, at);
}

static const char *parse_rows(parser *self, const char *at, const char *stop) {
    for (; at < stop && self->rows < self->max_rows; self->rows++) {
        if (self->rows && ice__json_overgrown(self)) break;
        const char *next = parse_row(self, at);
        if (!next) break;
        at = next;
    }
    return at;
}

static const char *parse_one(parser *self, node *target, size_t row, const char *at) {
    return parse_value(self, target, row, at);
}

const ice__json_kernels ICE__FOR_THIS_ISA(ice__json) = {mark, first_row, parse_rows, parse_one};
