/* Splitfiles (docs/splitfiles.md): text to commands, and back. The SQL within is left as text. */
#pragma once

#include "base/buffer.h"

/* Of the text, both before and after parameters are filled in. */
#define ICE__SPLITFILE_MAX_BYTES (16 << 20)

typedef enum ice__command_kind {
    ICE__FROM,   /* FROM `source` [AS `output`], or without a source FROM EMPTY */
    ICE__IMPORT, /* FROM `source` IMPORT `imports` */
    ICE__MOUNT,  /* FROM MOUNT `source` '`body`' IMPORT `imports` */
    ICE__SQL,    /* SQL `body` */
    ICE__SQL_FILE
} ice__command_kind;

typedef struct ice__import {
    const char *table; /* or a query */
    bool is_query;
    const char *alias;
} ice__import;

typedef struct ice__command {
    ice__command_kind kind;
    size_t line;
    const char *text; /* as it was written, with the parameters filled in */
    const char *source, *output;
    const char *body;     /* JSON, SQL, or the path of a file of SQL */
    bool has_login;       /* a mount names a user and a server, which are not kept */
    ice__import *imports; /* none for ALL */
    size_t import_count;
} ice__command;

typedef struct ice__splitfile {
    ice__command *commands;
    size_t count;
} ice__splitfile;

/* `arguments` has a name and a value for each parameter, and ends with NULL. It may be NULL. */
ICE__MUST_USE ice_error *ice__splitfile_parse(ice__arena *arena, const char *text,
                                              const char *const *arguments, ice__splitfile *out);

/* Appends text that parses to the same command, but for blanks around its SQL. */
void ice__command_format(const ice__command *command, ice__buffer *out);
