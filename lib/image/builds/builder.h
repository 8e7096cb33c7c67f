/* What the parts of a build share. */
#pragma once

#include "image/builds/build.h"
#include "lang/splitfile/splitfile.h"

/* What a stage has made. No repository's file changes until the build has succeeded. */
typedef struct ice__stage_result {
    ice__repository *repository; /* the build's own copy */
    ice__hash latest;
    const ice__record **steps;
    size_t step_count;
} ice__stage_result;

typedef struct ice__builder {
    ice__store *store;
    ice__arena *arena; /* the store's */
    const ice__engine *engine;
    const ice_build_options *options;
    ice__findings rebuilt; /* in a rebuild, the image in which each stage ended before */
    ice_build_event event;

    ice__memo repositories; /* each is loaded once, so a ref means one image throughout */
    ice__link *links;       /* all the images that were read */
    size_t link_count;
    ice__stage_result *stages; /* the last is in hand */
    size_t stage_count;
    const ice__image *image; /* that the stage has come to */
    ice__record step;        /* of the step in hand */
    size_t formula_count;    /* of that step */
} ice__builder;

void ice__builder_report(ice__builder *self, ice_build_event_kind kind, const char *text);

/* A source of the step in hand. */
typedef struct ice__pinned {
    ice__found found;
    const ice__image *image;
    const char *spec; /* with the whole hash */
} ice__pinned;

/* Finds an image as this build sees it, and adds it to the step's provenance. */
ICE__MUST_USE ice_error *ice__builder_pin(ice__builder *self, const char *spec, ice__pinned *out);
/* Hands a table to the build, which releases it at its end. Gives a failed one's error. */
ICE__MUST_USE ice_error *ice__builder_keep(ice__builder *self, ice_table *table, ice_table **out);

/* A step once its hash is known. */
typedef struct ice__step {
    ice__hash hash;
    ice__command pinned; /* for its provenance */
    const char *comment;
    /* Called unless the image exists: changes the tables of `image`, and stores those it makes. */
    ice_error *(*run)(struct ice__step *self, ice__image *image);
} ice__step;

/* For IMPORT and MOUNT, and for SQL and SQL FILE. */
ICE__MUST_USE ice_error *ice__import_step(ice__builder *builder, const ice__command *command,
                                          ice__step **out);
ICE__MUST_USE ice_error *ice__sql_step(ice__builder *builder, const ice__command *command,
                                       ice__step **out);
