/* The functions of text alone. Those that lists have too are in sequence.c. */
#include "kernel/regex/regex.h"
#include "kernel/text/kernels.h"
#include "plan/functions/expect.h"

#define STRING ICE__TYPE(STRING)

ICE__DISPATCHED(ice__characters, upper)
ICE__DISPATCHED(ice__characters, lower)
ICE__DISPATCHED(ice__characters, capitalize)
ICE__DISPATCHED(ice__characters, substr)
ICE__DISPATCHED(ice__characters, right)
ICE__DISPATCHED(ice__characters, pad_left)
ICE__DISPATCHED(ice__characters, pad_right)
ICE__DISPATCHED(ice__searches, starts_with)
ICE__DISPATCHED(ice__searches, ends_with)
ICE__DISPATCHED(ice__searches, find)
ICE__DISPATCHED(ice__searches, like)
ICE__DISPATCHED(ice__searches, replace)
ICE__DISPATCHED(ice__searches, split)
ICE__DISPATCHED(ice__searches, split_part)

static ice_error *bind_substr(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    int64_t length = 0;
    if (call->arg_count > 2 && call->args[2]->kind == ICE__TERM_CONSTANT)
        ICE__TRY(ice__constant_integer(call, 2, &length));
    return length < 0 ? ice__fail(ICE_INVALID, "a length cannot be negative") : NULL;
}

static ice_error *bind_left(ice__signature *call) {
    const ice__term *zero = NULL;
    ICE__TRY(ice__term_literal(call->planner, ICE__TYPE(INT64), &(int64_t){0}, &zero));
    return ice__rewrite_as(call, "substr", ICE__TERMS(call->args[0], zero, call->args[1]));
}

static ice_error *bind_find(ice__signature *call) {
    if (call->arg_count > 3)
        ICE__TRY(ice__default_argument(call, 2, ICE__TYPE(INT64), &(int64_t){0}));
    return ice__bind_plain(call);
}

static ice_error *bind_pad(ice__signature *call) {
    ice__string space = ice__string_from(" ", 1);
    if (call->arg_count == 2) ICE__TRY(ice__default_argument(call, 2, STRING, &space));
    return ice__bind_as(call, *(const ice__plain_function *)call->function->data);
}

static ice_error *bind_find_in_set(ice__signature *call) {
    ICE__TRY(ice__expect(call, "s"));
    const ice__term *set = NULL;
    ICE__TRY(ice__term_call(call->planner, "array",
                            (ice__terms){call->args + 1, call->arg_count - 1}, &set));
    return ice__rewrite_as(call, "index", ICE__TERMS(set, call->args[0]));
}

static ice_error *bind_convert_base(ice__signature *call) {
    if (ice__is_integer(call->args[0]->type)) ICE__TRY(ice__cast_argument(call, 0, STRING));
    return ice__bind_as(call, (ice__plain_function){"si", STRING, ice__convert_base});
}

/* ---- Patterns -------------------------------------------------------------------------------- */

/* Literal text, with % only around it, is short for a simpler function. */
static ice_error *simplify_like(ice__signature *call, const ice__string *pattern) {
    const char *bytes = ice__string_bytes(pattern);
    size_t start = 0, end = pattern->length;
    while (start < end && bytes[start] == '%') start++;
    while (start < end && bytes[end - 1] == '%') end--;
    if (memchr(bytes + start, '%', end - start) || memchr(bytes, '_', end)) return NULL;
    static const char *const functions[2][2] = {{"eq", "startswith"}, {"endswith", "contains"}};
    const ice__term *literal = NULL;
    ICE__TRY(ice__text_term(call->planner, ice__string_from(bytes + start, end - start), &literal));
    return ice__rewrite_as(call, functions[start > 0][end < pattern->length],
                           ICE__TERMS(call->args[0], literal));
}

/* Several patterns match if any does. */
static ice_error *bind_like(ice__signature *call) {
    ICE__TRY(ice__bind_as(call, (ice__plain_function){"s", ICE__TYPE(BOOL), like_kernel}));
    if (call->arg_count == 2) {
        const ice__string *pattern = ice__constant_string(call->args[1]);
        return pattern ? simplify_like(call, pattern) : NULL;
    }
    for (size_t i = 1; i < call->arg_count; i++) {
        const ice__term *earlier = call->rewritten;
        ICE__TRY(ice__rewrite_as(call, "like", ICE__TERMS(call->args[0], call->args[i])));
        if (earlier) ICE__TRY(ice__rewrite_as(call, "or", ICE__TERMS(earlier, call->rewritten)));
    }
    return NULL;
}

static ice_error *bind_ilike(ice__signature *call) {
    for (size_t i = 0; i < call->arg_count; i++)
        ICE__TRY(ice__term_call(call->planner, "lower", ICE__TERMS(call->args[i]), &call->args[i]));
    return ice__rewrite_as(call, "like", (ice__terms){call->args, call->arg_count});
}

static ice_error *bind_regex(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    const ice__string *pattern = ice__constant_string(call->args[1]);
    if (!pattern) return NULL;
    const ice__regex *regex = NULL;
    bool only_tested = call->kernel == ice__regex_search;
    ICE__TRY(ice__regex_compile(call->planner->arena, pattern, only_tested, &regex));
    call->options = regex;
    call->can_fail = !only_tested || !ice__regex_always_decides(regex);
    return NULL;
}

static ice_error *bind_split(ice__signature *call) {
    ICE__TRY(call->function->flags & ICE__CAN_FAIL ? bind_regex(call) : ice__bind_plain(call));
    ICE__NEED(call->type = ice__list_type(call->planner->arena, STRING));
    return NULL;
}

static ice_error *bind_json_part(ice__signature *call) {
    ice__plain_function function = *(const ice__plain_function *)call->function->data;
    if (ice__is_integer(call->args[1]->type)) function.letters = "si";
    return ice__bind_as(call, function);
}

/* ---- URLs and digests ------------------------------------------------------------------------ */

static ice_error *bind_query(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    if (call->arg_count > 1) call->kernel = ice__url_parameter;
    return NULL;
}

static ice_error *bind_checksum(ice__signature *call) {
    const char *name = "sha256";
    ICE__TRY(ice__constant_text(call, 1, &name));
    call->options = ice__checksum_find(name);
    if (call->options) return ice__bind_plain(call);
    return ice__fail(ICE_INVALID, "knows md5, sha1, sha256 and sha512, not \"%s\"", name);
}

#define UNARY(name, label, kernel) ICE__PLAIN_ROW(name, label, 1, 1, 0, NULL, "s", STRING, kernel)
#define URL_PART(name, label, PART)                                                                \
    ICE__PLAIN_ROW(name, label, 1, 1, 0, NULL, "s", STRING, ice__cut_url,                          \
                   &(const ice__url_part){ICE__URL_##PART})

ice__function_family ice__text_functions = {
    UNARY("upper", "Uppercase", upper_kernel),
    UNARY("lower", "Lowercase", lower_kernel),
    UNARY("capitalize", "Capitalize", capitalize_kernel),
    UNARY("reverse", "Reverse", ice__reverse_text),
    UNARY("strip", "Strip", ice__strip_text),
    UNARY("lstrip", "LStrip", ice__strip_left),
    UNARY("rstrip", "RStrip", ice__strip_right),
    ICE__PLAIN_ROW("trim", "Trim", 2, 2, 0, "text,characters", "s", STRING, ice__trim_text),
    ICE__PLAIN_ROW("ltrim", "LTrim", 2, 2, 0, "text,characters", "s", STRING, ice__trim_left),
    ICE__PLAIN_ROW("rtrim", "RTrim", 2, 2, 0, "text,characters", "s", STRING, ice__trim_right),
    ICE__ROW("substr", "Substring", 2, 3, 0, "text,start,length", bind_substr, "si", STRING,
             substr_kernel),
    {"left", "Substring", ICE__SCALAR, 2, 2, 0, bind_left, NULL, "text,nchars"},
    ICE__PLAIN_ROW("right", "StrRight", 2, 2, 0, "text,nchars", "si", STRING, right_kernel),
    ICE__ROW("lpad", "LPad", 2, 3, 0, "text,width,fillchar", bind_pad, "sis", STRING,
             pad_left_kernel),
    ICE__ROW("rpad", "RPad", 2, 3, 0, "text,width,fillchar", bind_pad, "sis", STRING,
             pad_right_kernel),
    ICE__PLAIN_ROW("replace", "StringReplace", 3, 3, 0, "text,pattern,replacement", "s", STRING,
                   replace_kernel),
    ICE__PLAIN_ROW("translate", "Translate", 3, 3, 0, "text,from_str,to_str", "s", STRING,
                   ice__translate_text),
    ICE__ROW("split", "StringSplit", 2, 2, 0, "text,delimiter", bind_split, "s", NULL,
             split_kernel),
    ICE__PLAIN_ROW("split_part", "SplitPart", 3, 3, 0, "text,delimiter,index", "ssi", STRING,
                   split_part_kernel),

    ICE__PLAIN_ROW("startswith", "StartsWith", 2, 2, 0, "text,start", "s", ICE__TYPE(BOOL),
                   starts_with_kernel),
    ICE__PLAIN_ROW("endswith", "EndsWith", 2, 2, 0, "text,end", "s", ICE__TYPE(BOOL),
                   ends_with_kernel),
    ICE__ROW("find", "StringFind", 2, 4, 0, "text,sub,start,end", bind_find, "ssi",
             ICE__TYPE(INT64), find_kernel),
    {"find_in_set", "FindInSet", ICE__SCALAR, 1, ICE__ANY_COUNT, 0, bind_find_in_set},
    {"like", "StringSQLLike", ICE__SCALAR, 2, ICE__ANY_COUNT, 0, bind_like},
    {"ilike", "StringSQLILike", ICE__SCALAR, 2, ICE__ANY_COUNT, 0, bind_ilike},

    ICE__ROW("re_search", "RegexSearch", 2, 2, ICE__CAN_FAIL, "text,pattern", bind_regex, "s",
             ICE__TYPE(BOOL), ice__regex_search),
    ICE__ROW("rlike", "RegexSearch", 2, 2, ICE__CAN_FAIL, "text,pattern", bind_regex, "s",
             ICE__TYPE(BOOL), ice__regex_search),
    ICE__ROW("re_extract", "RegexExtract", 3, 3, ICE__CAN_FAIL, "text,pattern,index", bind_regex,
             "ssi", STRING, ice__regex_extract),
    ICE__ROW("re_replace", "RegexReplace", 3, 3, ICE__CAN_FAIL, "text,pattern,replacement",
             bind_regex, "s", STRING, ice__regex_replace),
    ICE__ROW("re_replace_first", "RegexReplaceFirst", 3, 3, ICE__CAN_FAIL,
             "text,pattern,replacement", bind_regex, "s", STRING, ice__regex_replace_first),
    ICE__ROW("re_split", "RegexSplit", 2, 2, ICE__CAN_FAIL, "text,pattern", bind_split, "s", NULL,
             ice__regex_split),
    ICE__ROW("re_extract_all", "RegexExtractAll", 3, 3, ICE__CAN_FAIL, "text,pattern,index",
             bind_split, "ssi", NULL, ice__regex_extract_all),

    UNARY("strip_accents", "StripAccents", ice__strip_accents),
    ICE__PLAIN_ROW("chr", "Character", 1, 1, ICE__CAN_FAIL, NULL, "i", STRING,
                   ice__character_of_code),
    ICE__PLAIN_ROW("printf", "Printf", 1, ICE__ANY_COUNT, ICE__CAN_FAIL, NULL, "s.", STRING,
                   ice__fill_template, "%"),
    ICE__PLAIN_ROW("format", "Format", 1, ICE__ANY_COUNT, ICE__CAN_FAIL, NULL, "s.", STRING,
                   ice__fill_template, "{}"),
    ICE__PLAIN_ROW("json_valid", "JSONValid", 1, 1, 0, NULL, "s", ICE__TYPE(BOOL),
                   ice__json_is_valid),
    ICE__PLAIN_ROW("json_array_length", "JSONArrayLength", 1, 1, ICE__CAN_FAIL, NULL, "s",
                   ICE__TYPE(INT64), ice__json_array_length),
    ICE__ROW("json_extract", "JSONExtract", 2, 2, ICE__CAN_FAIL, "text,path", bind_json_part, "s",
             STRING, ice__json_part, &(const bool){false}),
    ICE__ROW("json_extract_string", "JSONExtractString", 2, 2, ICE__CAN_FAIL, "text,path",
             bind_json_part, "s", STRING, ice__json_part, &(const bool){true}),

    ICE__PLAIN_ROW("ascii_str", "StringAscii", 1, 1, 0, NULL, "s", ICE__TYPE(INT32),
                   ice__first_code_point),
    ICE__PLAIN_ROW("levenshtein", "Levenshtein", 2, 2, ICE__CAN_FAIL, NULL, "s", ICE__TYPE(INT64),
                   ice__edit_distance),
    {"convert_base", "BaseConvert", ICE__SCALAR, 3, 3, ICE__CAN_FAIL, bind_convert_base, NULL,
     "value,from_base,to_base"},
    ICE__ROW("hashbytes", "HashBytes", 1, 2, 0, "text,how", bind_checksum, "bs", ICE__TYPE(BINARY),
             ice__checksum_text),
    ICE__ROW("hexdigest", "HexDigest", 1, 2, 0, "text,how", bind_checksum, "bs", STRING,
             ice__checksum_text),

    URL_PART("protocol", "ExtractProtocol", PROTOCOL),
    URL_PART("authority", "ExtractAuthority", AUTHORITY),
    URL_PART("userinfo", "ExtractUserInfo", USERINFO),
    URL_PART("host", "ExtractHost", HOST),
    URL_PART("path", "ExtractPath", PATH),
    URL_PART("file", "ExtractFile", FILE),
    URL_PART("fragment", "ExtractFragment", FRAGMENT),
    ICE__ROW("query", "ExtractQuery", 1, 2, 0, "url,key", bind_query, "s", STRING, ice__cut_url,
             &(const ice__url_part){ICE__URL_QUERY}),
    {0},
};
