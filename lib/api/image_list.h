/* Images as the public header describes them. */
#pragma once

#include "image/operations.h"

/* Does nothing if `out` is NULL. `in_full` also reads the manifests of their tables. */
ICE__MUST_USE ice_error *ice__images_describe(ice__store *store, ice__findings images, bool in_full,
                                              ice_images **out);
