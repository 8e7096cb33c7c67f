/* The kernels of lists, structs and maps. Integer arguments are int64, and values that meet have
 * one type. */
#pragma once

#include "kernel/call.h"

typedef ice_error *ice__nested_kernel(const ice__call *call);

/* build.c */
ice__nested_kernel ice__make_list;   /* sees NULLs */
ice__nested_kernel ice__make_struct; /* names and values in turn; sees NULLs */
ice__nested_kernel ice__make_map, ice__merge_maps, ice__integer_range;
ice__nested_kernel ice__concat_lists, ice__repeat_list, ice__flatten_lists, ice__zip_lists;

/* access.c */
ice__nested_kernel ice__list_length, ice__list_item, ice__slice_list;
ice__nested_kernel ice__list_position, ice__list_contains, ice__map_value;
ice__nested_kernel ice__struct_field, ice__entry_fields; /* options: the field's index, as size_t */

/* transform.c */
/* These take a lambda of an item, and have options if it reads the item's index too. */
ice__nested_kernel ice__map_list, ice__filter_list;
ice__nested_kernel ice__remove_item, ice__common_items, ice__all_items; /* these see NULLs */
ice__nested_kernel ice__unique_items, ice__sort_list, ice__reverse_list;

/* reduce.c. Sums are of int64, float64 or wide decimals, and means of float64. */
ice__nested_kernel ice__list_sum, ice__list_mean, ice__list_min, ice__list_max, ice__list_mode;
