/* libzstd, which is loaded at first use. */
#pragma once

#include "base/run.h"

#include <zstd.h>

/* clang-format off */
#define LIBZSTD_FUNCTIONS(X) \
    X(isError) X(getErrorName) \
    X(createCCtx) X(CCtx_setParameter) X(CCtx_refPrefix) X(compressStream2) X(freeCCtx) \
    X(createDCtx) X(DCtx_refPrefix) X(decompressStream) X(freeDCtx)
/* clang-format on */

/* `isError` is ZSTD_isError, and so on. */
typedef struct LibZstd {
#define MEMBER(name) __typeof__(ZSTD_##name) *(name);
    LIBZSTD_FUNCTIONS(MEMBER)
#undef MEMBER
} LibZstd;

/* As shared_library_load. */
int libzstd_load(Run *run, const LibZstd **ret_library);
