/* SQL's functions and operators, each as a formula over the engine's functions. */
#pragma once

#include "lang/sql/lower.h"

typedef struct ice__sql_function {
    const char *names; /* between spaces; those that start with _ are parts of others */
    /* A letter for each argument. Before a `*`, one stands for any number of further arguments.
     *
     *     .  anything   i  an integer   n  a number    s  text   l  a list   m  a map
     *     D  a date     v  an interval  b  binary      x  a lambda          f  a float
     *     T  a time     V  an interval that may have days or months
     *     z  a timestamp with a zone    S  anything, cast to text    B  anything, as a boolean
     *     t  a date, a time, a timestamp, or a quoted constant, which is read as a timestamp */
    const char *takes;
    /* Calls of the engine's functions on $1 to $9, $* (all), $+ (all but the first), integers,
     * 'text', null and true. @name calls a row of this table. cast(x,'type') and try_cast are as
     * usual, same(x,y) casts x to the type of y, where(aggregate,condition) restricts one, and
     * unnest(list) is as usual. */
    const char *formula;
} ice__sql_function;

/* The first row that takes the arguments applies. Each table ends with a row without names. */
extern const ice__sql_function ice__sql_functions[], ice__sql_aggregates[];

bool ice__sql_is_aggregate(const char *name);
/* Fails unless there is a function or an operator with this name, which is in lower case. */
ICE__MUST_USE ice_error *ice__sql_check_function(const char *name);

/* What a call has besides its arguments. */
typedef struct ice__sql_call {
    const ice__sql_scope *scope;
    ice__terms order;
    const ice__term *where;
    bool distinct;
    ice__stage stage; /* is set to that of the functions that the formula has */
} ice__sql_call;

/* Applies a row, or else the engine's function of that name. */
ICE__MUST_USE ice_error *ice__sql_apply_function(ice__sql_call *call, const char *name,
                                                 ice__terms args, const ice__term **out);

/* The same for a plain call. */
static inline ice_error *ice__sql_call_function(const ice__sql_scope *scope, const char *name,
                                                ice__terms args, const ice__term **out) {
    return ice__sql_apply_function(&(ice__sql_call){scope}, name, args, out);
}

/* Puts a date's part, or PostgreSQL's pattern for a date, in the form that the rows take. */
ICE__MUST_USE ice_error *ice__sql_adapt_date_call(const ice__sql_scope *scope, const char **name,
                                                  ice__term_list *args);

typedef struct ice__sql_window {
    ice__term_list partition, order;
    const cJSON *framed; /* the WindowDef that gives a frame, or NULL */
    int neighbour;       /* -1 or 1 if the frame is instead all the rows before or after */
} ice__sql_window;

/* From a WindowDef's body. */
ICE__MUST_USE ice_error *ice__sql_bind_window(const ice__sql_scope *scope, const cJSON *definition,
                                              ice__sql_window *out);
bool ice__sql_window_excludes(const ice__sql_window *over);
/* Takes the aggregates and rankings in a term over the window. */
ICE__MUST_USE ice_error *ice__sql_apply_window(const ice__sql_scope *scope, ice__sql_window over,
                                               const ice__term **term);
