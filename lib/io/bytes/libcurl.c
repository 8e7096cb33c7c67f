/* libcurl, loaded when it is first needed. It stays loaded, since it has threads and handlers. */
#include "io/bytes/libcurl.h"

#include <dlfcn.h>

#include "io/bytes/libcurl_file.h"

ice_error *ice__curl_find(ice__curl *out) {
    void *library = dlopen(ICE__CURL_FILE, RTLD_NOW | RTLD_NODELETE);
    bool is_whole = library;
#define FIND(name) is_whole = is_whole && (out->name = dlsym(library, "curl_" #name));
    ICE__CURL_FUNCTIONS(FIND)
    ice_error *error =
        is_whole ? NULL : ice__fail(ICE_UNSUPPORTED, "reading a URL needs libcurl: %s", dlerror());
    if (library) dlclose(library);
    return error;
}
