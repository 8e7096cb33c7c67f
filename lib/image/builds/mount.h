/* Files as the source of an import. Their tables are known by the files' bytes and the reader's
 * options, and not by their paths. */
#pragma once

#include "image/builds/formula.h"

typedef struct ice__mount ice__mount;

/* The command as it may be shown, without the secrets that a URL can hold. */
ICE__MUST_USE ice_error *ice__mount_text(ice__arena *arena, const ice__command *command,
                                         const char **out);

/* Rewrites the command for its provenance: likewise, and with an absolute path. */
ICE__MUST_USE ice_error *ice__mount_open(ice__builder *builder, ice__command *command,
                                         ice__mount **out);

/* The tables that ALL stands for. */
ICE__MUST_USE ice_error *ice__mount_names(const ice__mount *mount, ice__listing *out);
/* A table's formula. Its one operand is the files, as a lazy table. */
ICE__MUST_USE ice_error *ice__mount_table(ice__mount *mount, const char *name, ice__formula **out);

/* Call this before each query. It makes that read the files as they were hashed, or fail. */
ICE__MUST_USE ice_error *ice__mount_hold_still(const ice__mount *mount);
