/* Stands in for http.c in a build without libcurl. */
#include "io/bytes/kinds.h"

ice_error *ice__http_open(ice__worker *worker, const char *url, const char *name, ice__file **out) {
    (void)worker, (void)url, (void)out;
    return ice__fail(ICE_UNSUPPORTED, "cannot read %s: this build has the option `http` off", name);
}
