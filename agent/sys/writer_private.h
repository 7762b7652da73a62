/* What the files of the atomic writer share. */
#pragma once

#include "sys/litter.h"
#include "sys/path_walker.h"

/* Up to this many changes are flushed one by one. For more, flushing their file system is much faster. */
#define SYNC_EACH_MAX 24

struct Staged {
    Place place;
    FileChange change;
    const char *temporary; /* The name in the same directory under which the new file waits; or NULL. */
    int fd;                /* Open on that, if it is yet to be flushed by itself; else -1. */
    Str capabilities;      /* To be set after the owner and mode. */
    bool dropped, landed;
};

struct Writer {
    PathWalker walker;
    Litter litter;
    bool littered; /* A temporary file could not be removed. */
    VEC(Staged *) staged;
    uint64_t staged_size;
    void *owner;
    Map lost; /* From the bytes of an owner's address to its Error. */
    WriterOwners owners;
    WriterObserver observer;
};

/* Resolves the path, committing first if a staged change is in the way or too much is staged. */
int writer_find(Run *run, Writer *writer, const char *path, unsigned flags, Place *ret_place);
/* The error by which the owner was lost; or NULL. */
const Error *writer_loss(const Writer *writer, void *owner);
/* Closes the change's descriptor, and removes its temporary file unless that has landed. */
void writer_release(Writer *writer, Staged *staged);
/* Releases all that is staged, and closes the directories. */
void writer_reset(Writer *writer);
