/* SQL's words for the parts of a date, and PostgreSQL's patterns for writing one. */
#include "lang/sql/functions.h"
#include "plan/functions/expect.h"

/* The first of each is the name of the function that gives the part. */
static const char *const parts[] = {
    "millennium millennia millenniums mil",
    "century centuries cent",
    "decade decades dec",
    "year years yr yrs y",
    "isoyear",
    "quarter quarters",
    "month months mon mons",
    "week weeks w weekofyear",
    "yearweek",
    "day days d dayofmonth",
    "dayofyear doy",
    "dayofweek dow weekday",
    "isodow",
    "hour hours hr hrs h",
    "minute minutes min mins m",
    "second seconds sec secs s",
    "millisecond milliseconds msec msecs ms",
    "microsecond microseconds usec usecs us",
    "epoch",
};

/* A pattern comes before any that it starts with. */
static const char *const patterns[][2] = {
    {"YYYY", "%Y"},  {"IYYY", "%G"},  {"YY", "%y"},    {"FMMonth", "%B"}, {"FMDay", "%A"},
    {"FMMM", "%-m"}, {"FMDD", "%-d"}, {"Month", NULL}, {"Mon", "%b"},     {"MM", "%m"},
    {"DDD", "%j"},   {"DD", "%d"},    {"Dy", "%a"},    {"IW", "%V"},      {"ID", "%u"},
    {"HH24", "%H"},  {"HH12", "%I"},  {"HH", "%I"},    {"MI", "%M"},      {"SS", "%S"},
    {"MS", "%g"},    {"US", "%f"},    {"AM", "%p"},    {"PM", "%p"},
};

/* One of capitals may also be written in lower case, unless the case is part of the result. */
static bool starts_with_pattern(const char *text, const char *pattern) {
    bool has_case = strpbrk(pattern, "aony") || ice__sql_among(pattern, "am pm");
    return (has_case ? strncmp : ice__ncasecmp)(text, pattern, strlen(pattern)) == 0;
}

static ice_error *translate_pattern(const char *text, ice__buffer *out) {
    for (bool is_quoted = false; *text;) {
        if (is_quoted || !ice__ascii_letter(*text)) {
            is_quoted ^= *text == '"';
            if (*text != '"')
                ice__buffer_append(out, *text == '%' ? "%%" : text, 1 + (*text == '%'));
            text++;
            continue;
        }
        size_t i = 0;
        while (i < ICE__COUNT(patterns) && !starts_with_pattern(text, patterns[i][0])) i++;
        if (i == ICE__COUNT(patterns) || !patterns[i][1])
            return ice__fail(ICE_UNSUPPORTED, "the pattern at \"%s\" is not supported", text);
        ice__buffer_put(out, patterns[i][1]);
        text += strlen(patterns[i][0]);
    }
    return NULL;
}

static ice_error *read_constant(const ice__sql_scope *scope, const char *name, const ice__term *arg,
                                const char **out) {
    if (ice__constant_string(arg)) return ice__first_text(scope->arena, &arg->value, out);
    return ice__fail(ICE_INVALID, "%s needs a constant text for its part or pattern", name);
}

static ice_error *adapt_pattern(const ice__sql_scope *scope, const char *name,
                                const ice__term **arg) {
    const char *text = "";
    ice__buffer format = {0};
    ICE__TRY(read_constant(scope, name, *arg, &text));
    ice_error *error = translate_pattern(text, &format);
    text = ice__buffer_finish(&format, scope->arena);
    ICE__TRY(ice__error_in(error, "%s", name));
    ICE__NEED(text);
    return ice__sql_text_term(scope, text, arg);
}

ice_error *ice__sql_adapt_date_call(const ice__sql_scope *scope, const char **name,
                                    ice__term_list *args) {
    if (ice__sql_among(*name, "to_char to_date to_timestamp") && args->count == 2)
        return ice__is_numeric(args->items[0]->type)
                   ? ice__sql_unsupported("a pattern for a number")
                   : adapt_pattern(scope, *name, &args->items[1]);
    bool extracts = ice__sql_among(*name, "extract date_part datepart"),
         truncates = ice__sql_among(*name, "date_trunc datetrunc");
    if (!args->count ||
        !(extracts || truncates || ice__sql_among(*name, "date_diff datediff date_sub datesub")))
        return NULL;
    const char *part = "";
    ICE__TRY(read_constant(scope, *name, args->items[0], &part));
    size_t i = 0;
    while (i < ICE__COUNT(parts) && !ice__sql_among(part, parts[i])) i++;
    if (i == ICE__COUNT(parts)) return ice__fail(ICE_INVALID, "a date has no part \"%s\"", part);
    ICE__NEED(part = ice__arena_text(scope->arena, parts[i], strcspn(parts[i], " ")));
    bool is_of_years = truncates && ice__sql_among(part, "millennium century decade");
    if (!extracts && !is_of_years) return ice__sql_text_term(scope, part, &args->items[0]);
    ICE__NEED(*name = extracts ? part : ice__arena_format(scope->arena, "_start_of_%s", part));
    *args = (ice__term_list){args->items + 1, args->count - 1};
    return NULL;
}
