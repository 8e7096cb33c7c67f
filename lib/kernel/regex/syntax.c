#include "kernel/regex/syntax.h"

#include <utf8proc.h>

#include "base/buffer.h"
#include "column/parse.h"
#include "kernel/text/views.h"

#define MAX_PATTERN_BYTES 100000
#define MAX_DEPTH 100
#define MAX_REPEAT 1000

typedef struct flags {
    bool any_case, multiline, dot_is_newline, ungreedy;
} flags;

typedef struct parser {
    ice__arena *arena;
    const char *next, *end; /* a NUL follows the end, so peeking is safe */
    ice__buffer out;
    flags flags;
    bool is_quoting; /* between \Q and \E */
    size_t group_count, depth;
} parser;

static ice_error *refuse(const char *why) { return ice__fail(ICE_INVALID, "%s", why); }

static bool take(parser *self, const char *text) {
    size_t length = strlen(text);
    bool found = strncmp(self->next, text, length) == 0;
    if (found) self->next += length;
    return found;
}

static ice_error *new_node(parser *self, ice__pattern_kind kind, ice__pattern **out) {
    ICE__NEW(*out, self->arena, 1);
    **out = (ice__pattern){.kind = kind, .literal = -1};
    return NULL;
}

/* ---- Sets ------------------------------------------------------------------------------------ */

/* A set in the making. PCRE2's spelling of its members beyond ASCII collects in `others`. */
typedef struct members {
    ice__character_set set;
    ice__buffer others;
} members;

static bool has_ascii(const ice__character_set *set, unsigned code) {
    return set->ascii[code / 64] >> code % 64 & 1;
}

static void add_ascii(ice__character_set *set, unsigned code) {
    set->ascii[code / 64] |= (uint64_t)1 << code % 64;
}

static unsigned lead_bit(int32_t code) {
    utf8proc_uint8_t bytes[4];
    utf8proc_encode_char(code, bytes);
    return bytes[0] - 0xC0U;
}

/* The two characters beyond ASCII that are another case of a letter within it. */
static const struct {
    int32_t code;
    char letter;
} twins[] = {{0x17F, 's'}, {0x212A, 'k'}};

static void add_range(const parser *self, members *into, int32_t low, int32_t high) {
    bool any_case = self->flags.any_case;
    for (int32_t code = low; code <= high && code < 128; code++) {
        add_ascii(&into->set, (unsigned)code);
        if (any_case && (unsigned)(code | 0x20) - 'a' < 26)
            add_ascii(&into->set, (unsigned)code ^ 0x20);
    }
    for (size_t i = 0; any_case && i < ICE__COUNT(twins); i++) {
        if (low <= twins[i].code && twins[i].code <= high)
            add_range(self, into, twins[i].letter, twins[i].letter);
        if (has_ascii(&into->set, (unsigned)twins[i].letter))
            into->set.unsure |= (uint64_t)1 << lead_bit(twins[i].code);
    }
    if (high < 128) return;
    low = ICE__MAX(low, 128);
    ice__buffer_format(&into->others, "\\x{%x}-\\x{%x}", (unsigned)low, (unsigned)high);
    into->set.unsure |=
        any_case ? UINT64_MAX : ((uint64_t)2 << lead_bit(high)) - ((uint64_t)1 << lead_bit(low));
}

static void negate(ice__character_set *set) {
    set->ascii[0] = ~set->ascii[0];
    set->ascii[1] = ~set->ascii[1];
    set->has_others = !set->has_others;
}

/* `ranges` has the two ends of each. \1 also stands for NUL, which a C string cannot hold. */
static void add_named(const parser *self, members *into, const char *ranges, bool negated) {
    members named = {0};
    for (; *ranges; ranges += 2) add_range(self, &named, ranges[0] == 1 ? 0 : ranges[0], ranges[1]);
    if (negated) negate(&named.set);
    into->set.ascii[0] |= named.set.ascii[0];
    into->set.ascii[1] |= named.set.ascii[1];
    into->set.has_others |= named.set.has_others;
    into->set.unsure |= named.set.unsure;
}

static ice_error *parse_posix_class(parser *self, members *into) {
    static const char *const classes[][2] = {
        {"alnum:]", "09AZaz"},
        {"alpha:]", "AZaz"},
        {"ascii:]", "\1\177"},
        {"blank:]", "\t\t  "},
        {"cntrl:]", "\1\37\177\177"},
        {"digit:]", "09"},
        {"graph:]", "!~"},
        {"lower:]", "az"},
        {"print:]", " ~"},
        {"punct:]", "!/:@[`{~"},
        {"space:]", "\t\r  "},
        {"upper:]", "AZ"},
        {"word:]", "09AZaz__"},
        {"xdigit:]", "09AFaf"},
    };
    self->next += strlen("[:");
    bool negated = take(self, "^");
    for (size_t i = 0; i < ICE__COUNT(classes); i++) {
        if (!take(self, classes[i][0])) continue;
        add_named(self, into, classes[i][1], negated);
        return NULL;
    }
    return refuse("it has an unknown class [:name:]");
}

/* \pL or \p{Greek}, whose members only PCRE2 knows. */
static ice_error *parse_property(parser *self, members *into, char letter) {
    bool in_braces = take(self, "{");
    size_t length = strspn(self->next, "^_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
    if (!length || (in_braces && self->next[length] != '}'))
        return refuse("\\p needs the name of a Unicode class");
    if (!in_braces) length = 1;
    bool is_one_case = length == 2 && *self->next == 'L' && strchr("ult", self->next[1]);
    const char *name = is_one_case && self->flags.any_case ? "L&" : self->next;
    ice__buffer_format(&into->others, "\\%c{%.*s}", letter, (int)length, name);
    self->next += length + in_braces;
    into->set.is_opaque = true;
    return NULL;
}

/* \d, \W, \pL and the like. */
static ice_error *parse_class_escape(parser *self, members *into, bool *found) {
    char letter = (char)(*self->next == '\\' ? self->next[1] : '\0');
    *found = letter && strchr("dDsSwWpP", letter);
    if (!*found) return NULL;
    self->next += 2;
    char lower = (char)(letter | 0x20);
    if (lower == 'p') return parse_property(self, into, letter);
    const char *ranges = lower == 'd' ? "09" : lower == 's' ? "\t\n\f\r  " : "09AZaz__";
    add_named(self, into, ranges, letter != lower);
    return NULL;
}

static size_t read_digits(parser *self, int32_t base, size_t most, int32_t *out) {
    size_t count = 0;
    for (*out = 0; count < most; count++, self->next++) {
        int32_t digit = ice__is_digit(*self->next) ? *self->next - '0'
                                                   : (uint8_t)((*self->next | 0x20) - 'a') + 10;
        if (digit >= base) break;
        *out = *out * base + digit;
    }
    return count;
}

static ice_error *parse_hex(parser *self, int32_t *out) {
    bool is_whole = take(self, "{") ? read_digits(self, 16, 7, out) && take(self, "}")
                                    : read_digits(self, 16, 2, out) == 2;
    if (is_whole && utf8proc_codepoint_valid(*out)) return NULL;
    return refuse("\\x needs two hex digits, or a code point in braces");
}

/* One character, escaped or not. */
static ice_error *parse_character(parser *self, int32_t *out) {
    bool is_escaped = !self->is_quoting && take(self, "\\");
    if (self->next == self->end) return refuse("it ends with a backslash");
    if (is_escaped && ice__is_digit(*self->next)) {
        bool is_zero = *self->next == '0';
        if (read_digits(self, 8, 3, out) > 1 || is_zero) return NULL;
        return refuse("RE2 has no backreferences");
    }
    *out = ice__next_character(&self->next);
    if (!is_escaped || *out == '_' || (*out < 128 && !ice__is_word_byte((unsigned)*out)))
        return NULL;
    if (*out == 'x') return parse_hex(self, out);
    static const char letters[] = "afnrtv";
    const char *control = *out < 128 ? strchr(letters, *out) : NULL;
    if (!control) return refuse("it has an escape that RE2 does not know");
    *out = (uint8_t) "\a\f\n\r\t\v"[control - letters];
    return NULL;
}

static ice_error *parse_class_item(parser *self, members *into) {
    if (self->next == self->end) return refuse("a [ is not closed");
    if (strncmp(self->next, "[:", 2) == 0 && strstr(self->next + 2, ":]"))
        return parse_posix_class(self, into);
    bool found = false;
    ICE__TRY(parse_class_escape(self, into, &found));
    if (found) return NULL;
    int32_t low = 0;
    ICE__TRY(parse_character(self, &low));
    int32_t high = low;
    if (self->end - self->next > 1 && self->next[1] != ']' && take(self, "-"))
        ICE__TRY(parse_character(self, &high));
    if (high < low) return refuse("a range in [ ] runs backwards");
    add_range(self, into, low, high);
    return NULL;
}

static void spell_ascii(ice__buffer *out, const ice__character_set *set) {
    for (unsigned low = 0; low < 128; low++) {
        if (!has_ascii(set, low)) continue;
        unsigned high = low;
        while (high < 127 && has_ascii(set, high + 1)) high++;
        ice__buffer_format(out, "\\x%02x-\\x%02x", low, high);
        low = high;
    }
}

/* A set with everything beyond ASCII is spelled by what it lacks. */
static ice_error *spell_class(parser *self, members *from, bool negated) {
    ice__character_set listed = from->set;
    if (from->set.has_others && !from->set.is_opaque) {
        negate(&listed);
        negated = !negated;
        from->others.length = 0;
    } else if (from->set.has_others) {
        ice__buffer_put(&from->others, "\\x{80}-\\x{10ffff}");
    }
    if (!listed.ascii[0] && !listed.ascii[1] && !from->others.length) {
        ice__buffer_put(&self->out, negated ? "(?s:.)" : "(?:(?!))");
        return NULL;
    }
    ice__buffer_put(&self->out, negated ? "[^" : "[");
    spell_ascii(&self->out, &listed);
    ice__buffer_append(&self->out, from->others.bytes, from->others.length);
    ice__buffer_put(&self->out, "]");
    return ice__buffer_check(&from->others);
}

static ice_error *parse_set_into(parser *self, members *listed, ice__pattern *node) {
    bool negated = false, found = !self->is_quoting;
    if (found && take(self, ".")) {
        negated = true;
        if (!self->flags.dot_is_newline) add_ascii(&listed->set, '\n');
    } else if (found && take(self, "[")) {
        negated = take(self, "^");
        do ICE__TRY(parse_class_item(self, listed));
        while (!take(self, "]"));
    } else if (found) {
        ICE__TRY(parse_class_escape(self, listed, &found));
    }
    if (found) {
        ICE__TRY(spell_class(self, listed, negated));
    } else {
        int32_t code = 0;
        ICE__TRY(parse_character(self, &code));
        add_range(self, listed, code, code);
        ice__buffer_format(&self->out, "\\x{%x}", (unsigned)code);
        if (!self->flags.any_case || (code < 128 && (unsigned)(code | 0x20) - 'a' >= 26))
            node->literal = code;
    }
    node->set = listed->set;
    if (negated) negate(&node->set);
    return NULL;
}

static ice_error *parse_set(parser *self, ice__pattern **out) {
    ICE__TRY(new_node(self, ICE__PATTERN_SET, out));
    members listed = {0};
    ice_error *error = parse_set_into(self, &listed, *out);
    ice__buffer_free(&listed.others);
    return error;
}

/* ---- Structure ------------------------------------------------------------------------------- */

static ice_error *parse_choice(parser *self, ice__pattern **out);

static ice_error *parse_anchor(parser *self, ice__pattern **out) {
    static const char *const spellings[] = {
        [ICE__TEXT_START] = "\\A",      [ICE__TEXT_END] = "\\z",  [ICE__LINE_START] = "(?<![^\\n])",
        [ICE__LINE_END] = "(?![^\\n])", [ICE__WORD_EDGE] = "\\b", [ICE__NO_WORD_EDGE] = "\\B",
    };
    ice__anchor anchor = ICE__TEXT_START;
    if (take(self, "^"))
        anchor = self->flags.multiline ? ICE__LINE_START : ICE__TEXT_START;
    else if (take(self, "$"))
        anchor = self->flags.multiline ? ICE__LINE_END : ICE__TEXT_END;
    else if (take(self, "\\z"))
        anchor = ICE__TEXT_END;
    else if (take(self, "\\b"))
        anchor = ICE__WORD_EDGE;
    else if (take(self, "\\B"))
        anchor = ICE__NO_WORD_EDGE;
    else if (!take(self, "\\A"))
        return NULL;
    ICE__TRY(new_node(self, ICE__PATTERN_ANCHOR, out));
    (*out)->anchor = anchor;
    bool is_repeated = *self->next && strchr("*+?{", *self->next);
    ice__buffer_format(&self->out, is_repeated ? "(?:%s)" : "%s", spellings[anchor]);
    return NULL;
}

/* After "(?", up to the ":" or ")". */
static ice_error *parse_flags(parser *self) {
    for (bool value = true; *self->next != ':' && *self->next != ')'; self->next++) {
        switch (*self->next) {
        case 'i': self->flags.any_case = value; break;
        case 'm': self->flags.multiline = value; break;
        case 's': self->flags.dot_is_newline = value; break;
        case 'U': self->flags.ungreedy = value; break;
        case '-': value = false; break;
        default: return refuse("RE2 has no lookaround, and only the flags i, m, s and U");
        }
    }
    ice__buffer_format(&self->out, "(?%si%c", self->flags.any_case ? "" : "-", *self->next);
    return NULL;
}

/* After "(". One that only sets flags gives no node. */
static ice_error *parse_group(parser *self, ice__pattern **out) {
    flags outer = self->flags;
    if (take(self, "?P<") || take(self, "?<")) {
        while (ice__is_word_byte((uint8_t)*self->next)) self->next++;
        if (!take(self, ">")) return refuse("RE2 has no lookaround, and a group's name is a word");
    } else if (take(self, "?")) {
        ICE__TRY(parse_flags(self));
        if (*self->next++ == ')') return NULL;
    }
    if (self->next[-1] != ':') {
        ice__buffer_put(&self->out, "(");
        self->group_count++;
    }
    if (++self->depth > MAX_DEPTH)
        return ice__fail(ICE_UNSUPPORTED, "its groups nest over %d deep", MAX_DEPTH);
    ICE__TRY(parse_choice(self, out));
    if (!take(self, ")")) return refuse("a ( is not closed");
    ice__buffer_put(&self->out, ")");
    self->depth--;
    self->flags = outer;
    return NULL;
}

/* A brace that does not start a count stands for itself. */
static bool take_repetition(parser *self, int32_t *least, int32_t *most) {
    const char *start = self->next;
    *least = *start == '+';
    *most = *start == '?' ? 1 : ICE__UNBOUNDED;
    if (take(self, "*") || take(self, "+") || take(self, "?")) return true;
    if (take(self, "{") && read_digits(self, 10, 8, least)) {
        *most = *least;
        if (take(self, ",") && !read_digits(self, 10, 8, most)) *most = ICE__UNBOUNDED;
        if (take(self, "}")) return true;
    }
    self->next = start;
    return false;
}

static ice_error *parse_repetition(parser *self, ice__pattern **item) {
    int32_t least, most;
    if (!take_repetition(self, &least, &most)) return NULL;
    if (ICE__MAX(least, most) > MAX_REPEAT || (most != ICE__UNBOUNDED && most < least))
        return refuse("a count in { } runs backwards or is over 1000");
    ice__buffer_format(&self->out, "{%d,", least);
    if (most != ICE__UNBOUNDED) ice__buffer_format(&self->out, "%d", most);
    ice__buffer_put(&self->out, take(self, "?") != self->flags.ungreedy ? "}?" : "}");
    ice__pattern *repeated = *item;
    ICE__TRY(new_node(self, ICE__PATTERN_REPEAT, item));
    (*item)->first = repeated;
    (*item)->least = least;
    (*item)->most = most;
    return NULL;
}

/* May give no node. */
static ice_error *parse_item(parser *self, ice__pattern **out) {
    int32_t least, most;
    if (self->is_quoting) {
        if (strncmp(self->next, "\\E", 2) != 0) ICE__TRY(parse_set(self, out));
        self->is_quoting = !take(self, "\\E");
    } else if (take(self, "\\Q")) {
        self->is_quoting = true;
    } else if (take_repetition(self, &least, &most)) {
        return refuse("a repetition has nothing to repeat");
    } else if (take(self, "(")) {
        ICE__TRY(parse_group(self, out));
    } else {
        ICE__TRY(parse_anchor(self, out));
        if (!*out) ICE__TRY(parse_set(self, out));
    }
    return *out && !self->is_quoting ? parse_repetition(self, out) : NULL;
}

static ice_error *parse_sequence(parser *self, ice__pattern **out) {
    ICE__TRY(new_node(self, ICE__PATTERN_SEQUENCE, out));
    ice__pattern **link = &(*out)->first;
    while (self->next < self->end &&
           (self->is_quoting || (*self->next != '|' && *self->next != ')'))) {
        ICE__TRY(parse_item(self, link));
        if (*link) link = &(*link)->next;
    }
    return NULL;
}

static ice_error *parse_choice(parser *self, ice__pattern **out) {
    ice__pattern *last = NULL;
    ICE__TRY(parse_sequence(self, &last));
    *out = last;
    if (*self->next != '|') return NULL;
    ICE__TRY(new_node(self, ICE__PATTERN_CHOICE, out));
    for ((*out)->first = last; take(self, "|"); last = last->next) {
        ice__buffer_put(&self->out, "|");
        ICE__TRY(parse_sequence(self, &last->next));
    }
    return NULL;
}

ice_error *ice__pattern_parse(ice__arena *arena, const char *text, size_t length,
                              ice__parsed_pattern *out) {
    if (length > MAX_PATTERN_BYTES)
        return ice__fail(ICE_UNSUPPORTED, "it has over %d bytes", MAX_PATTERN_BYTES);
    ICE__NEED(text = ice__arena_text(arena, text, length));
    parser self = {.arena = arena, .next = text, .end = text + length};
    ice__pattern *tree = NULL;
    ice_error *error = parse_choice(&self, &tree);
    *out = (ice__parsed_pattern){tree, ice__buffer_finish(&self.out, arena), self.group_count};
    if (error) return error;
    ICE__NEED(out->for_pcre2);
    return self.next < self.end ? refuse("a ) closes nothing") : NULL;
}
