/* The content of a file, of any size, and the digests by which the journal and the drift check know it. */
#pragma once

#include "base/run.h"

/* Bytes in memory, or in an open regular file. */
typedef struct Content {
    Str text;
    bool in_file;
    int fd;            /* With in_file. Not owned, and its offset is not used. */
    size_t start, end; /* In the file. */
} Content;

#define content_of_text(s) ((Content){.text = (s)})
#define content_of_file(descriptor) ((Content){.in_file = true, .fd = (descriptor), .end = SIZE_MAX})

typedef struct Digest {
    unsigned char bytes[32];
} Digest;

/* Errors do not name the file: wrap them. */
int content_digest(Run *run, Content content, Digest *ret_digest);
/* "{sha256}9f86...", as Puppet's log lines name content. */
int content_checksum(Run *run, Content content, const char **ret_checksum);
/* 1 if they are the same, 0 if not. */
int content_equal(Run *run, Content a, Content b);
/* Appends it to `fd`. `ret_digest`, which may be NULL, is of the bytes that were written. */
int content_copy(Run *run, Content content, int fd, Digest *ret_digest);
/* Calls `take` with each chunk that is not empty, until it gives other than 0. */
int content_for_each_chunk(Run *run, Content content, int (*take)(Run *, Str, void *), void *context);
/* Its first size_max bytes. */
int content_head(Run *run, Content content, size_t size_max, Str *ret_text);

Digest digest_of_text(Str text);
/* In hexadecimal. */
const char *digest_text(Run *run, const Digest *digest);
/* A view of *digest. */
Str digest_bytes(const Digest *digest);
bool digest_equal(const Digest *a, const Digest *b);
