/* The checksums by which manifests, servers and filebuckets name content. */
#pragma once

#include "sys/content.h"

typedef struct ChecksumKind ChecksumKind;

typedef struct Checksum {
    const ChecksumKind *kind; /* NULL for no checksum. */
    const char *hex;          /* In lower case. */
} Checksum;

/* By Puppet's name, such as "sha256" or "md5lite"; NULL if that is no digest. */
const ChecksumKind *checksum_kind(Str name);
const char *checksum_kind_name(const ChecksumKind *kind);
size_t checksum_kind_digits(const ChecksumKind *kind);

/* False unless the text is exactly the kind's hexadecimal digits, in either case. */
bool checksum_parse(Run *run, const ChecksumKind *kind, Str text, Checksum *ret_checksum);
/* Errors do not name the file: wrap them. */
int checksum_compute(Run *run, const ChecksumKind *kind, Content content, Checksum *ret_checksum);
/* 1 if the content has the checksum, 0 if not. */
int checksum_matches(Run *run, const Checksum *checksum, Content content);
