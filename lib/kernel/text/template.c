/* Fills in templates: those of C's printf, and those with braces, as in Python's str.format. */
#include <math.h>

#include "base/ascii.h"
#include "column/cell.h"
#include "column/format.h"
#include "kernel/text/kernels.h"

#define MOST_WIDTH 1000000
#define MOST_PLACES 1000

/* One place to fill. */
typedef struct blank {
    size_t arg;
    ice__view fill;
    char align, sign, type; /* 0 where the template does not say */
    bool pads_with_zeros, groups_digits;
    int width, precision; /* the second is -1 if it is not given */
} blank;

typedef struct filler {
    const ice__call *call;
    size_t row, next_arg;
    const char *at, *end;
    ice__buffer text, value;
} filler;

static char take(filler *self, const char *choices) {
    return self->at < self->end && *self->at && strchr(choices, *self->at) ? *self->at++ : '\0';
}

static int take_number(filler *self, int otherwise) {
    int number = -1;
    for (char digit; (digit = take(self, "0123456789"));)
        number = ICE__MIN(ICE__MAX(number, 0) * 10 + (digit - '0'), MOST_WIDTH + 1);
    return number < 0 ? otherwise : number;
}

/* %[flags][width][.precision]type */
static bool read_percent(filler *self, blank *out) {
    out->arg = ++self->next_arg;
    out->align = '>';
    for (char flag; (flag = take(self, "-+ 0,"));) {
        if (flag == '-') out->align = '<';
        if (flag == '+' || flag == ' ') out->sign = flag;
        out->pads_with_zeros |= flag == '0';
        out->groups_digits |= flag == ',';
    }
    out->pads_with_zeros &= out->align == '>';
    out->width = take_number(self, 0);
    if (take(self, ".")) out->precision = take_number(self, 0);
    while (take(self, "lh")) {
    }
    return (out->type = take(self, "sdixXofFeEgG"));
}

/* {[index][:[[fill]align][sign][0][width][,][.precision][type]]} */
static bool read_braces(filler *self, blank *out) {
    int index = take_number(self, -1);
    out->arg = index < 0 ? ++self->next_arg : (size_t)index + 1;
    if (!take(self, ":")) return take(self, "}");
    size_t length = self->at < self->end ? ice__character_bytes(*self->at) : 0;
    if (self->at + length < self->end && *self->at != '}' && self->at[length] &&
        strchr("<>^", self->at[length])) {
        out->fill = (ice__view){self->at, length};
        self->at += length;
    }
    out->align = take(self, "<>^");
    out->sign = take(self, "+ ");
    out->pads_with_zeros = take(self, "0");
    out->width = take_number(self, 0);
    out->groups_digits = take(self, ",");
    if (take(self, ".")) out->precision = take_number(self, 0);
    out->type = take(self, "sdxXofFeEgG");
    return take(self, "}");
}

/* The C library spells the point as the host's locale does. */
static void restore_point(ice__buffer *text) {
    size_t kept = 0;
    for (size_t i = 0; i < text->length; i++) {
        char byte = text->bytes[i];
        if (!ice__ascii_digit(byte) && !ice__ascii_letter(byte) && !strchr("+-", byte)) byte = '.';
        if (byte != '.' || !kept || text->bytes[kept - 1] != '.') text->bytes[kept++] = byte;
    }
    text->length = kept;
}

static void spell_real(ice__buffer *out, double value, const blank *how) {
    int places = how->precision < 0 ? 6 : how->precision;
    char type = ice__ascii_lower(how->type);
    ice__buffer_format(out,
                       type == 'f'   ? "%.*f"
                       : type == 'e' ? "%.*e"
                                     : "%.*g",
                       places, isnan(value) ? fabs(value) : value);
    restore_point(out);
}

static ice_error *spell_value(filler *self, const blank *how) {
    const ice__vector *arg = &self->call->args[how->arg];
    ice__buffer *out = &self->value;
    bool is_number = ice__is_numeric(arg->type), is_whole = ice__is_integer(arg->type);
    char type = ice__ascii_lower(how->type                          ? how->type
                                 : is_number && how->precision >= 0 ? 'g'
                                                                    : 's');
    if (type != 's' && !(strchr("feg", type) ? is_number : is_whole))
        return ice__fail(ICE_VALUE, "the template's \"%c\" does not apply to %s", how->type,
                         ice__type_name(self->call->arena, arg->type));
    out->length = 0;
    if (strchr("feg", type)) {
        spell_real(out, ice__cell_double(arg, self->row), how);
    } else if (strchr("xo", type)) {
        ice__i128 value = ice__cell_integer(arg, self->row);
        ice__buffer_format(out, type == 'x' ? "%s%llx" : "%s%llo", value < 0 ? "-" : "",
                           (unsigned long long)(value < 0 ? -value : value));
    } else {
        ice__cell_format(out, arg, self->row);
    }
    for (size_t i = 0; how->type && how->type < 'a' && i < out->length; i++)
        out->bytes[i] = ice__ascii_upper(out->bytes[i]);
    return ice__buffer_check(out);
}

static void pad(ice__buffer *out, ice__view fill, int count) {
    for (; count > 0; count--) ice__buffer_append(out, fill.bytes, fill.length);
}

static void lay_out(filler *self, const blank *how) {
    bool is_number = ice__is_numeric(self->call->args[how->arg].type) && how->type != 's';
    const char *start = ice__buffer_text(&self->value), *end = start;
    int characters = 0, most = is_number || how->precision < 0 ? INT32_MAX : how->precision;
    for (; end < start + self->value.length && characters < most; characters++)
        end += ice__character_bytes(*end);
    const char *sign = !is_number ? NULL : *start == '-' ? "-" : how->sign ? &how->sign : NULL;
    if (sign && *sign == '-') start++, characters--;
    int digits = is_number && how->groups_digits ? (int)strspn(start, "0123456789") : 0;
    int room = how->width - characters - (sign != NULL) - (digits ? (digits - 1) / 3 : 0);
    int zeros = is_number && how->pads_with_zeros ? room : 0;
    int before = how->align == '^'                                 ? (room - zeros) / 2
                 : how->align == '>' || (!how->align && is_number) ? room - zeros
                                                                   : 0;
    pad(&self->text, how->fill, before);
    if (sign) ice__buffer_append(&self->text, sign, 1);
    pad(&self->text, (ice__view){"0", 1}, zeros);
    for (; digits > 0; digits--) {
        ice__buffer_append(&self->text, start++, 1);
        if (digits > 1 && digits % 3 == 1) ice__buffer_put(&self->text, ",");
    }
    ice__buffer_append(&self->text, start, (size_t)(end - start));
    pad(&self->text, how->fill, room - zeros - before);
}

static ice_error *fill_blank(filler *self, char opener) {
    blank how = {.fill = {" ", 1}, .precision = -1};
    if (opener == '}' || !(opener == '%' ? read_percent : read_braces)(self, &how))
        return ice__fail(ICE_VALUE, "the template %s has a placeholder that cannot be read",
                         ice__cell_describe(self->call->arena, self->call->args, self->row));
    if (how.arg >= self->call->arg_count)
        return ice__fail(ICE_VALUE, "the template has more placeholders than there are values");
    if (how.width > MOST_WIDTH || how.precision > MOST_PLACES)
        return ice__fail(ICE_UNSUPPORTED, "a template's width is at most %d, and its precision %d",
                         MOST_WIDTH, MOST_PLACES);
    ICE__TRY(spell_value(self, &how));
    lay_out(self, &how);
    return self->text.length > ICE__MAX_TEXT_BYTES ? ice__text_too_long() : NULL;
}

static ice_error *fill_row(filler *self, const char *openers, ice__string *out) {
    const ice__string *template = (const ice__string *)self->call->args->values + self->row;
    self->at = ice__string_bytes(template);
    self->end = self->at + template->length;
    self->text.length = self->next_arg = 0;
    while (self->at < self->end) {
        const char *next = self->at;
        char opener[] = {take(self, openers), '\0'};
        if (!*opener) self->at++;
        if (!*opener || take(self, opener))
            ice__buffer_append(&self->text, next, 1);
        else
            ICE__TRY(fill_blank(self, *opener));
    }
    ICE__TRY(ice__buffer_check(&self->text));
    *out = ice__string_from(self->text.bytes, self->text.length);
    return ice__strings_keep(self->call->arena, out, 1);
}

ice_error *ice__fill_template(const ice__call *call) {
    ice__memory *memory = call->arena->memory;
    filler self = {call, .text.memory = memory, .value.memory = memory};
    ice__string *out = memset(call->out->values, 0, call->rows * sizeof *out);
    ice_error *error = NULL;
    for (; !error && self.row < call->rows; self.row++)
        if (ice__is_valid(call->out, self.row))
            error = fill_row(&self, call->options, &out[self.row]);
    ice__buffer_free(&self.text);
    ice__buffer_free(&self.value);
    return error;
}
