/* libarchive, which is loaded at first use: linking it and all that it needs would slow every start. */
#pragma once

#include "base/run.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
    X(error_string) \
    X(read_new) X(read_support_format_tar) X(read_open) X(read_next_header) X(read_data) X(read_free) \
    X(write_new) X(write_set_format_gnutar) X(write_open) X(write_header) X(write_data) X(write_close) \
    X(write_fail) X(write_free) \
    X(entry_new) X(entry_free) X(entry_pathname) X(entry_mode) X(entry_size) X(entry_symlink) \
    X(entry_hardlink) X(entry_set_pathname) X(entry_set_mode) X(entry_set_size) X(entry_set_symlink) \
    X(entry_set_mtime)
/* clang-format on */

/* `read_new` is archive_read_new, and so on. Those that extract to disk are left out on purpose. */
typedef struct LibArchive {
#define MEMBER(name) __typeof__(archive_##name) *(name);
    LIBARCHIVE_FUNCTIONS(MEMBER)
#undef MEMBER
} LibArchive;

/* As shared_library_load. */
int libarchive_load(Run *run, const LibArchive **ret_library);
