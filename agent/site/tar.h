/* A tar archive, compressed with zstd, as a stream of entries. A reader or writer lasts until its run ends.
 * Errors do not name the archive: wrap them. */
#pragma once

#include "site/listing.h"

typedef struct TarWriter TarWriter;

/* `fd` is not owned. The same entries give the same bytes. `known` is text that the reader will have too, so
 * that what repeats it takes next to no room; it may be empty, and must outlast the writer. */
int tar_writer_open(Run *run, int fd, Str known, TarWriter **ret_writer);
/* A file's content follows through tar_write_content, and must have the entry's size. */
int tar_write_entry(TarWriter *writer, const SiteEntry *entry);
int tar_write_content(TarWriter *writer, Str chunk);
int tar_writer_finish(TarWriter *writer);

typedef struct TarReader TarReader;

typedef struct TarEntry {
    /* Its path is only tidied of "./" and slashes, and may be any other text. It is empty for the top. */
    SiteEntry entry;
    const char *same_as; /* For a hard link: the path of the file, likewise. Else NULL. */
} TarEntry;

/* It reads `fd`, which is not owned, from where that stands. `known` is as the writer had it. */
int tar_reader_open(Run *run, int fd, Str known, TarReader **ret_reader);
/* 1 with the next entry that a site does not leave out, or 0 at the end. Only then is it known that what came
 * before was neither damaged nor cut off. A special file is an error. */
int tar_read_entry(TarReader *reader, TarEntry *ret_entry);
/* 1 with more of that entry's content, which lasts until the next call; or 0 at its end. */
int tar_read_content(TarReader *reader, Str *ret_chunk);
