/* The kernels of text. Their arguments are those of the functions, with integers as int64.
 * Positions count characters, and a part of a string shares its bytes. */
#pragma once

#include "kernel/text/views.h"

#define ICE__NOWHERE UINT32_MAX

typedef struct ice__search_kernels {
    ice__kernel contains, starts_with, ends_with, like, replace, split;
    ice__kernel find;       /* text, needle, and perhaps start and end */
    ice__kernel split_part; /* text, delimiter, an index that is not negative */

    /* For ice__views_of: views in place. Lists those that are not padded, and returns how many. */
    size_t (*make_views)(const ice__vector *vector, size_t rows, ice__view *views,
                         uint32_t *unpadded, size_t *total);
    size_t (*find_bytes)(ice__view text, ice__view needle); /* ICE__NONE if it is not there */
    /* The same for each row of the call's first argument, with ICE__NOWHERE. Under a NULL it may
     * find anything. */
    ice_error *(*find_in_rows)(const ice__call *call, ice__view needle, uint32_t **places);
} ice__search_kernels;

typedef struct ice__character_kernels {
    ice__kernel length, upper, lower, capitalize, right;
    ice__kernel substr, slice; /* text, start, and perhaps a length or a stop */
    ice__kernel pad_left, pad_right;
} ice__character_kernels;

ICE__DECLARE_FOR_ISAS(ice__search_kernels, ice__searches);
ICE__DECLARE_FOR_ISAS(ice__character_kernels, ice__characters);

typedef ice_error *ice__text_kernel(const ice__call *call);

/* edit.c */
ice__text_kernel ice__strip_text, ice__strip_left, ice__strip_right;
ice__text_kernel ice__trim_text, ice__trim_left, ice__trim_right; /* of the characters in a text */
ice__text_kernel ice__concat_text, ice__repeat_text, ice__reverse_text, ice__translate_text;
ice__text_kernel ice__join_texts; /* separator, parts; sees NULLs */
ice__text_kernel ice__join_list;  /* list, separator; sees NULLs */
ice__text_kernel ice__character_of_code, ice__strip_accents;

/* template.c. Options: the characters that start a placeholder, "%" or "{}". */
ice__text_kernel ice__fill_template;

/* json_path.c: JSON, and a key, a path or an index. Options: a bool, whether to unquote the part.
 */
ice__text_kernel ice__json_part;
ice__text_kernel ice__json_is_valid, ice__json_array_length;

/* measure.c */
ice__text_kernel ice__byte_length, ice__first_code_point, ice__edit_distance, ice__convert_base;

/* url.c */
typedef enum ice__url_part {
    ICE__URL_PROTOCOL,
    ICE__URL_AUTHORITY,
    ICE__URL_USERINFO,
    ICE__URL_HOST,
    ICE__URL_PATH,
    ICE__URL_FILE,
    ICE__URL_QUERY,
    ICE__URL_FRAGMENT
} ice__url_part;

ice__text_kernel ice__cut_url;       /* options: an ice__url_part */
ice__text_kernel ice__url_parameter; /* url, key */

/* checksum.c. Options: an ice__checksum. Gives binary, or for a result of text, hex digits. */
typedef struct ice__checksum ice__checksum;
const ice__checksum *ice__checksum_find(const char *name); /* NULL if there is none */
ice__text_kernel ice__checksum_text;

/* Resolves a slice's bound, which counts from the end if negative, to 0..length. */
static inline size_t ice__slice_bound(int64_t bound, size_t length) {
    if (bound < 0) bound += (int64_t)length;
    return (size_t)ICE__MIN(ICE__MAX(bound, 0), (int64_t)length);
}
