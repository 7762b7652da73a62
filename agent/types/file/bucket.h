/* A filebucket: a folder in which old content is kept under its checksum, laid out as Puppet's. */
#pragma once

#include "sys/writer.h"
#include "types/type.h"

/* The bucket that exists without being declared. */
#define BUCKET_DEFAULT "puppet"

typedef struct Bucket {
    const char *name, *folder;
    bool is_declared;
} Bucket;

/* 1, or 0 if there is none of the name. Fails, as unsupported, if it is on a server. */
int bucket_find(Run *run, const Host *host, const char *name, Bucket *ret_bucket);
/* Stores a regular file, or each one below a directory. They are on disk when it returns. */
int bucket_store(Run *run, const Step *step, const Bucket *bucket, const char *path);
