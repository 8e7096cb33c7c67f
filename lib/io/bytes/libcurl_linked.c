/* libcurl, linked in the ordinary way, so that a packaging tool can see it and bundle it. */
#include "io/bytes/libcurl.h"

ice_error *ice__curl_find(ice__curl *out) {
#define TAKE(name) out->name = curl_##name;
    ICE__CURL_FUNCTIONS(TAKE)
    return NULL;
}
