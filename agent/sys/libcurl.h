/* libcurl, which is loaded at first use: linking it and the thirty libraries below it would slow every start.
 */
#pragma once

#include "base/run.h"

#include <curl/curl.h>

/* clang-format off */
#define LIBCURL_FUNCTIONS(X) \
    X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror) X(easy_cleanup)
/* clang-format on */

/* `easy_init` is curl_easy_init, and so on. */
typedef struct LibCurl {
#define MEMBER(name) __typeof__(curl_##name) *(name);
    LIBCURL_FUNCTIONS(MEMBER)
#undef MEMBER
} LibCurl;

/* As shared_library_load. */
int libcurl_load(Run *run, const LibCurl **ret_library);
