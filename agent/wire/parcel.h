/* A parcel is some bytes, cut into chunks that the broker can carry. Each chunk's record starts with the hash
 * of the next record, and the parcel is named by the hash of the first. So whoever believes that name can
 * judge each record as it comes, and pass over any that does not belong. The last record starts with the
 * parcel's edition, which gives the same bytes another name. */
#pragma once

#include "base/run.h"

#define PARCEL_CHUNK_SIZE (256 * KIB)
#define PARCEL_HASH_SIZE 32

typedef struct Parcel {
    const char *hash; /* In hexadecimal. */
    int64_t size;     /* Above 0. */
} Parcel;

typedef struct ChunkHash {
    unsigned char bytes[PARCEL_HASH_SIZE];
} ChunkHash;

/* A parcel with its content. */
typedef struct Chunks {
    Parcel parcel;
    Str bytes;
    size_t count;
    ChunkHash *hashes; /* Of each record, and then the edition. */
} Chunks;

/* How far the reading of a parcel has come. */
typedef struct ChunkReader {
    ChunkHash next;
    size_t taken;    /* Chunks. */
    int64_t missing; /* Bytes. */
} ChunkReader;

bool parcel_is_valid(Parcel parcel);

/* The bytes must not be empty, and are not copied. */
Chunks parcel_cut(Run *run, Str bytes, uint32_t edition);
Str parcel_record(Run *run, const Chunks *chunks, size_t index);

/* The parcel must be valid. */
ChunkReader parcel_reader(Parcel parcel);
/* If the record is the next chunk: true, with the part of it that is content. */
bool parcel_take(ChunkReader *reader, Str record, Str *ret_content);
