/* A journal is a row of records. Each is a head, its text fields, and the old content if there is any. The
 * content of removed files is in a second file, the journal's bin, which can be dropped by itself. Numbers
 * are in the host's byte order: a journal never leaves its host. */
#pragma once

#include "config/config.h"
#include "sys/content.h"

#include <sys/stat.h>

#define JOURNAL_MAGIC 0x314c4e4aU /* "JNL1" */
/* Extended attributes and a manifest given with -e are the large ones. */
#define JOURNAL_FIELDS_SIZE_MAX (16 * MIB)
/* In the mode of a journal that lacks some of its run's removals. A mode can be set on a full disk. */
#define JOURNAL_INCOMPLETE_BIT S_ISVTX
#define JOURNAL_BIN_SUFFIX ".removed"
/* A bin takes at most one part in so many of journal.max_size, unless it keeps large removals. */
#define BIN_SHARE_OF_LIMIT 16

typedef enum RecordType { RECORD_DESCRIPTION = 1, RECORD_CHANGE, RECORD_STEP } RecordType;

typedef enum RecordField {
    FIELD_SUBJECT, /* The description, the path, or the step's type. */
    FIELD_STEP,
    FIELD_CLASS,
    FIELD_OLD_TARGET,
    FIELD_NEW_TARGET,
    FIELD_XATTRS,
    FIELD_COUNT,
} RecordField;

typedef struct PackedVersion {
    uint32_t kind, uid, gid, mode;
    Digest digest;
} PackedVersion;

typedef struct RecordHead {
    Digest check; /* Of the rest of the head, and the fields. The content has its digest in `before`. */
    uint32_t magic, type, flags, unused;
    uint64_t content_size;
    uint32_t field_sizes[FIELD_COUNT];
    PackedVersion before, after;
} RecordHead;

/* The content of a record with RECORD_IN_BIN. */
typedef struct BinSpan {
    uint64_t start, size;
} BinSpan;

const char *journal_directory(Run *run, const Config *config);
const char *journal_path(Run *run, const Config *config, int64_t number);
const char *journal_bin_path(Run *run, const Config *config, int64_t number);
