/* A module that does nothing but need libcurl, so that auditwheel bundles that. A wheel's library
 * loads it for the first URL. */
#include <curl/curl.h>

CURL *(*const icefold_curl_anchor)(void) = curl_easy_init;
