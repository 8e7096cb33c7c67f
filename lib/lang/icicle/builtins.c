/* The built-in functions of single values. */
#include "lang/icicle/builtins.h"

#include "kernel/regex/regex.h"

/* From 1600-03-01 to 1970-01-01. */
#define DAYS_BEFORE_1970 135080

/* The call's result, or the error of an argument. */
static icicle__value strictly(const icicle__call *call, icicle__value result) {
    return icicle__unless_failed(call->builder, result, call->args, call->node->count, false);
}

/* The same, for a result that is NULL wherever an argument is. */
static icicle__value naturally(const icicle__call *call, icicle__value result) {
    return icicle__unless_failed(call->builder, result, call->args, call->node->count, true);
}

static icicle__value number_or_error(const icicle__call *call, icicle__term number) {
    return naturally(call, icicle__or_error(call->builder, number, ICE__NOT_A_NUMBER));
}

static icicle__term applied(const icicle__call *call, const char *function) {
    icicle__term args[2];
    for (size_t i = 0; i < call->node->count; i++) args[i] = call->args[i].data;
    return icicle__apply(call->builder, function, args, NULL, call->node->count);
}

static icicle__value lower_plain(const icicle__call *call) {
    return naturally(call, (icicle__value){applied(call, call->builtin->function)});
}

static icicle__value lower_logic(const icicle__call *call) {
    return strictly(call, (icicle__value){applied(call, call->builtin->function)});
}

/* ---- Numbers --------------------------------------------------------------------------------- */

static icicle__value lower_partial(const icicle__call *call) {
    return number_or_error(call, applied(call, call->builtin->function));
}

/* The row names the function of integers, which is that of floats after "try_". */
static icicle__value lower_arithmetic(const icicle__call *call) {
    icicle__builder *b = call->builder;
    if (!icicle__is_double(call->node)) return lower_partial(call);
    return number_or_error(
        call, APPLY("finite", applied(call, call->builtin->function + strlen("try_"))));
}

static icicle__value lower_sign(const icicle__call *call) {
    icicle__builder *b = call->builder;
    if (icicle__is_double(call->node)) return lower_plain(call);
    icicle__term x = call->args->data, negated = APPLY("try_sub", NUMBER(0), x);
    return number_or_error(
        call, call->builtin->tag ? APPLY("cases", APPLY("lt", x, NUMBER(0)), negated, x) : negated);
}

static icicle__value lower_math(const icicle__call *call) {
    const icicle__builtin *row = call->builtin;
    icicle__builder *b = call->builder;
    icicle__term args[] = {TEXT(row->function ? row->function : row->name), call->args->data,
                           call->args[call->node->count - 1].data};
    return number_or_error(call, icicle__apply(b, "try_math", args, NULL, call->node->count + 1));
}

static icicle__value lower_rounding(const icicle__call *call) {
    icicle__builder *b = call->builder;
    if (!icicle__is_double(call->node->parts[0])) return *call->args;
    return number_or_error(call, APPLY("try_cast", lower_math(call).data, TEXT("int64")));
}

/* Converts the argument, or a function of it, to the call's type. */
static icicle__value lower_converted(const icicle__call *call) {
    icicle__builder *b = call->builder;
    icicle__term x =
        call->builtin->function ? applied(call, call->builtin->function) : call->args->data;
    if (!call->builtin->function &&
        icicle__is_double(call->node) == icicle__is_double(call->node->parts[0]))
        return *call->args;
    return naturally(
        call, (icicle__value){icicle__cast(b, x, icicle__column_type(b, call->node->typing.type))});
}

/* The tag is how many of the unit a day has. */
static icicle__value lower_epoch(const icicle__call *call) {
    icicle__builder *b = call->builder;
    icicle__term count = applied(call, call->builtin->function);
    return naturally(
        call, (icicle__value){
                  APPLY("try_add", count, NUMBER((int64_t)DAYS_BEFORE_1970 * call->builtin->tag))});
}

/* ---- Text ------------------------------------------------------------------------------------ */

/* The pattern in the engine's syntax. It has no anchors, and its dot matches any character. */
static void translate_regex(const icicle__node *text, ice__buffer *out) {
    const char *class_start = NULL;
    ice__buffer_put(out, "(?s)");
    for (const char *at = text->name, *end = at + text->integer; at < end; at++) {
        if (*at == '\\' && at + 1 < end)
            ice__buffer_append(out, at++, 1);
        else if (!class_start && (*at == '^' || *at == '$'))
            ice__buffer_put(out, "\\");
        else if (!class_start && *at == '[')
            class_start = at + 1 + (at[1] == '^');
        else if (*at == ']' && at != class_start)
            class_start = NULL;
        ice__buffer_append(out, at, 1);
    }
}

ice_error *icicle__check_regex(icicle__work *work, const icicle__node *text) {
    ice__buffer pattern = {0};
    ice__arena arena = {0};
    translate_regex(text, &pattern);
    ice_error *cause = ice__buffer_check(&pattern);
    if (!cause) {
        ice__string string = ice__string_from(pattern.bytes, pattern.length);
        cause = ice__regex_compile(&arena, &string, false, &(const ice__regex *){0});
    }
    ice__arena_free(&arena);
    ice__buffer_free(&pattern);
    if (!cause || cause->status == ICE_MEMORY) return cause;
    ice_error *error = icicle__fail(work, ICICLE__PARSING, text->place,
                                    "Invalid regular expression\n%s", cause->text);
    ice_error_free(cause);
    return error;
}

static icicle__value lower_grepl(const icicle__call *call) {
    icicle__builder *b = call->builder;
    ice__buffer pattern = {0};
    translate_regex(call->node->parts[0], &pattern);
    icicle__term text = icicle__ok(b, ice__buffer_check(&pattern))
                            ? CONSTANT(ice_str_n(pattern.bytes, pattern.length))
                            : NO_VALUE;
    ice__buffer_free(&pattern);
    return naturally(call, (icicle__value){APPLY("re_search", call->args[1].data, text)});
}

/* ---- Constructors and errors ----------------------------------------------------------------- */

static icicle__value lower_constructor(const icicle__call *call) {
    icicle__builder *b = call->builder;
    const icicle__type *type = call->node->typing.type;
    int tag = call->builtin->tag;
    if (icicle__kind_of(type) == ICICLE__BOOL) return (icicle__value){BOOLEAN(tag)};
    if (icicle__kind_of(type) == ICICLE__ERROR)
        return (icicle__value){icicle__or_error(b, NO_VALUE, (ice__icicle_error)tag).code};
    icicle__term parts[2] = {0};
    if (call->node->count) parts[icicle__kind_of(type) == ICICLE__SUM && tag] = call->args->data;
    return strictly(call, (icicle__value){icicle__compose(b, type, BOOLEAN(tag), parts)});
}

static icicle__value lower_seq(const icicle__call *call) {
    return icicle__unless_failed(call->builder, call->args[1], call->args, 1, false);
}

static icicle__value lower_box(const icicle__call *call) {
    icicle__builder *b = call->builder;
    icicle__term sum = call->args->data;
    return naturally(call,
                     (icicle__value){FIELD(sum, "Right"), ICICLE__ANY_ERROR, FIELD(sum, "Left")});
}

/* ---- Arrays and maps ------------------------------------------------------------------------- */

static icicle__value lower_index(const icicle__call *call) {
    icicle__builder *b = call->builder;
    icicle__term place = call->args[1].data;
    icicle__term item =
        APPLY("getitem", call->args->data, APPLY("cases", APPLY("ge", place, NUMBER(0)), place));
    return naturally(call, icicle__or_error(b, item, ICE__INDEX_OUT_OF_BOUNDS));
}

/* The entries of the last argument, a map, in a frame that the first argument reaches too. */
static icicle__term entries_of(const icicle__call *call) {
    icicle__term map = call->args[call->node->count - 1].data;
    const icicle__frame *owner = icicle__inner_frame(map.frame, call->args->data.frame);
    return icicle__as_items(
        call->builder, map,
        icicle__frame_over(call->builder, owner ? owner : call->context->pure, map));
}

static icicle__term field_of_entries(const icicle__call *call, const char *name) {
    icicle__builder *b = call->builder;
    icicle__term entries = entries_of(call);
    return icicle__as_list(b, FIELD(entries, name), entries.frame);
}

static icicle__value lower_keys(const icicle__call *call) {
    return naturally(call, (icicle__value){field_of_entries(call, call->builtin->function)});
}

static icicle__value lower_map_create(const icicle__call *call) {
    icicle__builder *b = call->builder;
    return (icicle__value){icicle__cast(b, CONSTANT(ice_call("array", NULL)),
                                        icicle__column_type(b, call->node->typing.type))};
}

static icicle__term without_key(const icicle__call *call) {
    icicle__builder *b = call->builder;
    icicle__term entries = entries_of(call),
                 differs = APPLY("ne", FIELD(entries, "Key"), call->args->data);
    return APPLY("take", icicle__as_list(b, entries, entries.frame),
                 APPLY("places", icicle__as_list(b, differs, entries.frame)));
}

static icicle__value lower_map_delete(const icicle__call *call) {
    return strictly(call, (icicle__value){without_key(call)});
}

static icicle__value lower_map_insert(const icicle__call *call) {
    icicle__builder *b = call->builder;
    icicle__term parts[] = {call->args[0].data, call->args[1].data};
    icicle__term entry = icicle__compose(b, call->node->typing.type, NO_VALUE, parts);
    icicle__value map = {APPLY("sort", APPLY("concat", without_key(call), APPLY("array", entry)))};
    icicle__value size = icicle__check_size(b, map.data);
    return strictly(call, icicle__unless_failed(b, map, &size, 1, false));
}

static icicle__value lower_map_lookup(const icicle__call *call) {
    icicle__builder *b = call->builder;
    icicle__term place = APPLY(
        "nullif", APPLY("index", field_of_entries(call, "Key"), call->args->data), NUMBER(-1));
    icicle__term found = APPLY("getitem", field_of_entries(call, "Value"), place);
    return strictly(call, (icicle__value){icicle__compose(b, call->node->typing.type,
                                                          APPLY("notnull", place), &found)});
}

#define ARITHMETIC(name, function)                                                                 \
    {                                                                                              \
        name, "Num a => a -> a -> a", lower_arithmetic, function,                                  \
            .flags = ICICLE__POSSIBLY_ON_DOUBLES                                                   \
    }
#define COMPARISON(name, function)                                                                 \
    { name, "a -> a -> Bool", lower_plain, function }
#define MATH(name)                                                                                 \
    { name, "Double -> Possibly Double", lower_math }
#define ROUNDING(name)                                                                             \
    { name, "Num a => a -> Int", lower_rounding }
#define EXCEPTION(name, error)                                                                     \
    { "Except" name, "ErrorT", lower_constructor, .tag = (error) }

/* clang-format off */
const icicle__builtin icicle__builtin_functions[] = {
    ARITHMETIC("+", "try_add"), ARITHMETIC("-", "try_sub"), ARITHMETIC("*", "try_mul"),
    {"/", "Double -> Double -> Possibly Double", lower_arithmetic, "try_div"},
    {"^", "Double -> Double -> Possibly Double", lower_math, "pow"},
    {"prefix -", "Num a => a -> a", lower_sign, "negate"},
    {"abs", "Num a => a -> a", lower_sign, "abs", .tag = true},
    {"int_div", "Int -> Int -> Possibly Int", lower_partial, "try_quotient"},
    {"mod", "Int -> Int -> Possibly Int", lower_partial, "mod"},
    COMPARISON("==", "eq"), COMPARISON("/=", "ne"), COMPARISON("<", "lt"), COMPARISON("<=", "le"),
    COMPARISON(">", "gt"), COMPARISON(">=", "ge"),
    {"&&", "Bool -> Bool -> Bool", lower_logic, "and"},
    {"||", "Bool -> Bool -> Bool", lower_logic, "or"},
    {"!", "Bool -> Bool", lower_plain, "not"},

    MATH("log"), MATH("exp"), MATH("sqrt"), MATH("sin"), MATH("cos"), MATH("tan"),
    MATH("asin"), MATH("acos"), MATH("atan"), MATH("sinh"), MATH("cosh"), MATH("tanh"),
    {"atan2", "Double -> Double -> Possibly Double", lower_math},
    {"double", "Num a => a -> Double", lower_converted},
    {"from_integer", "Num a => Int -> a", lower_converted},
    ROUNDING("floor"), ROUNDING("ceil"), ROUNDING("trunc"), ROUNDING("round"),

    {"strlen", "String -> Possibly Int", lower_converted, "length"},
    {"tolower", "String -> Possibly String", lower_plain, "lower"},
    {"toupper", "String -> Possibly String", lower_plain, "upper"},
    {"grepl", "String -> String -> Possibly Bool", lower_grepl, .flags = ICICLE__TAKES_PATTERN},

    {"days", "Time -> Int", lower_epoch, "epoch_days", .tag = 1},
    {"seconds", "Time -> Int", lower_epoch, "epoch_seconds", .tag = 86400},
    {"year_of", "Time -> Int", lower_converted, "year"},
    {"month_of", "Time -> Int", lower_converted, "month"},
    {"day_of", "Time -> Int", lower_converted, "day"},

    {"False", "Bool", lower_constructor}, {"True", "Bool", lower_constructor, .tag = 1},
    {"None", "Option a", lower_constructor}, {"Some", "a -> Option a", lower_constructor, .tag = 1},
    {"Left", "a -> Sum a b", lower_constructor},
    {"Right", "b -> Sum a b", lower_constructor, .tag = 1},
    EXCEPTION("Tombstone", ICE__TOMBSTONE), EXCEPTION("Fold1NoValue", ICE__FOLD1_NO_VALUE),
    EXCEPTION("CannotCompute", ICE__CANNOT_COMPUTE), EXCEPTION("NotANumber", ICE__NOT_A_NUMBER),
    EXCEPTION("IndexOutOfBounds", ICE__INDEX_OUT_OF_BOUNDS),
    {"seq", "a -> b -> b", lower_seq},
    {"box", "Sum ErrorT a -> Possibly a", lower_box},

    {"length", "Array a -> Int", lower_plain, "length"},
    {"sort", "Array a -> Array a", lower_plain, "sort"},
    {"index", "Array a -> Int -> Possibly a", lower_index},
    {"keys", "Group k v -> Array k", lower_keys, "Key"},
    {"vals", "Group k v -> Array v", lower_keys, "Value"},
    {"map_create", "Group k v", lower_map_create},
    {"map_insert", "k -> v -> Group k v -> Possibly (Group k v)", lower_map_insert},
    {"map_delete", "k -> Group k v -> Group k v", lower_map_delete},
    {"map_lookup", "k -> Group k v -> Option v", lower_map_lookup},
    {0},
};
/* clang-format on */
