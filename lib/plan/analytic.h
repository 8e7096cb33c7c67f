/* Analytic terms: a ranking, another row's value or an aggregate, over a window.
 *
 * Such a term's `order` is the window's. An aggregate's own order_by= follows its arguments, as
 * sort keys. The offsets of a frame of rows are int64. */
#pragma once

#include "plan/function.h"

typedef enum ice__analytic {
    ICE__ROW_NUMBER,
    ICE__NTILE, /* (a constant int64) */
    ICE__RANK,  /* these four tell peers from other rows */
    ICE__DENSE_RANK,
    ICE__PERCENT_RANK,
    ICE__CUME_DIST,
    ICE__LAG, /* (value, an int64 offset, a default of the value's type); from here on, NULL occurs
               */
    ICE__LEAD,
    ICE__NTH_VALUE, /* (value, int64); from here on, the frame matters */
    ICE__FIRST_VALUE,
    ICE__LAST_VALUE,
    ICE__AGGREGATE_OF_FRAME
} ice__analytic;

ice__analytic ice__analytic_of(const ice__term *term);
bool ice__analytic_calls(const ice__term *term, const char *name);

/* How many of an analytic term's `args` come before its sort keys. */
size_t ice__analytic_arg_count(const ice__term *term);

typedef struct ice__window_spec {
    ice__terms partition, order;
    ice__frame frame;
} ice__window_spec;

/* Takes the aggregates in some terms over a window, and adds the window to those of the analytics.
 * Inside the arguments of either, that goes on only with `everywhere`; otherwise just a ranking or
 * a shift that has no window yet gets this one. */
ICE__MUST_USE ice_error *ice__terms_over(const ice__planner *planner, ice__terms terms,
                                         ice__window_spec window, bool everywhere, ice__terms *out);

/* Whether an analytic term has one value for each partition, whatever the window's order. */
bool ice__is_group_aggregate(const ice__term *term);
/* Such a term as a plain aggregate. */
ICE__MUST_USE ice_error *ice__as_group_aggregate(const ice__planner *planner, const ice__term *term,
                                                 const ice__term **out);

bool ice__terms_equal(ice__terms a, ice__terms b);
/* Whether two analytic terms have the same partition, and the same order too. */
bool ice__same_partition(const ice__term *a, const ice__term *b);
bool ice__same_window(const ice__term *a, const ice__term *b);
/* Checks an analytic term whose window is complete, and drops the parts that make no difference. */
ICE__MUST_USE ice_error *ice__analytic_settle(const ice__planner *planner, const ice__term *term,
                                              const ice__term **out);

/* -1, 0 or 1, for a frame's offset. */
int ice__offset_sign(const ice__term *offset);
/* For a range frame: terms of one type that give the key and the bound, from the key as column 0.
 */
ICE__MUST_USE ice_error *ice__range_bound_terms(const ice__planner *planner,
                                                const ice__term *sort_key, const ice__term *offset,
                                                const ice__term **key, const ice__term **bound);
