/* Kernels for lists that lie side by side, item for item, as the columns of a table do. They let a
 * plan filter, group and fold the rows of many small tables at once. A place is an int32 index. */
#pragma once

#include "kernel/nested/items.h"
#include "kernel/nested/kernels.h"

/* places.c */
ice__nested_kernel ice__each_item;    /* lists, and a lambda of an item of each */
ice__nested_kernel ice__spread_value; /* a value and a list; sees NULLs */
ice__nested_kernel ice__take_places;  /* a list, and places in lists of any depth */
ice__nested_kernel ice__places_not_false;
/* Known keys, which are distinct and ascending, and further ones. Gives the fields below. */
ice__nested_kernel ice__regroup;
enum {
    ICE__REGROUPED_KEYS,   /* all distinct keys, ascending */
    ICE__REGROUPED_BEFORE, /* for each, its place among the known keys, or NULL */
    ICE__REGROUPED_PLACES, /* for each, the places of the further keys that equal it */
    ICE__REGROUPED_FIRSTS, /* the places at which a key that was not known first appears */
    ICE__REGROUPED_FIELDS
};

/* running.c. In these a NULL item makes the result NULL. */
ice__nested_kernel ice__complete_list;
ice__nested_kernel ice__add_items; /* to a start; NULL on overflow */
/* Welford's updates of a struct of float64: count and mean, or count, two means and a moment. */
ice__nested_kernel ice__update_moments;
ice__nested_kernel ice__place_of_extreme; /* the first; options: a bool, whether the greatest */
ice__nested_kernel ice__place_of_null;    /* the first */

/* loop.c: a start, lists, and a lambda of the state and an item of each list. They see NULLs. */
ice__nested_kernel ice__reduce_lists, ice__accumulate_lists;

/* Gives the items of the call's arguments from `first` on, which must be lists of equal lengths,
 * in `values`, and their one layout in `out`. Rows where `valid` is 0 count as empty. */
ICE__MUST_USE ice_error *ice__aligned_items(const ice__call *call, size_t first, uint8_t *valid,
                                            ice__vector *values, ice__items *out);
/* Sets the result's validity to that of all the lists, for a kernel that sees NULLs. */
ICE__MUST_USE ice_error *ice__need_lists(const ice__call *call, size_t first);
