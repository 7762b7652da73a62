/* Walks the writer's paths one component at a time, on descriptors, so that no link is followed unseen. */
#pragma once

#include "base/map.h"
#include "sys/writer.h"

#include <sys/stat.h>

typedef struct Staged Staged;

typedef struct Directory {
    int fd;      /* O_PATH will do. */
    int sync_fd; /* Open for reading once something is staged in it; else -1. */
    const char *path;
    struct stat status;
    struct Directory *parent; /* The root is its own. NULL for one that was reached by a leap. */
    Map children;             /* Those that were entered, and those that are staged to be made. */
    Map *staged;              /* From names to Staged. A directory that is mounted twice has one. */
    Staged *creation;         /* If it still has a temporary name. */
} Directory;

/* Zeroed is ready. It keeps the directories that it entered open. */
typedef struct PathWalker {
    VEC(Directory *) open; /* The root first. */
    Map by_path;
    Map staged_by_inode;
    Map changing;   /* The directories that have a staged change themselves, by inode. */
    int highest_fd; /* Of all that were opened for it, or for what is staged in it. */
} PathWalker;

/* Where a path leads. Valid until path_walker_forget. */
typedef struct Place {
    Directory *directory; /* NULL if that is missing. */
    const char *name;
    const char *obstacle; /* Then: what is wrong, as "'/a' does not exist". */
    FileState state;
    struct stat status;
} Place;

/* 1 with the place; 0 if a staged change is in the way. */
int path_walker_find(Run *run, PathWalker *walker, const char *path, unsigned flags, Place *ret_place);
/* Takes over `fd`, which is open on the directory that `name` in `parent` is or will be. */
int path_walker_adopt(Run *run, PathWalker *walker, Directory *parent, const char *name, int fd,
                      Directory **ret_directory);
/* From now on the change is in the way of each path that leads to its place or through it. */
void path_walker_note_staged(Run *run, PathWalker *walker, const Place *place, Staged *staged);
void path_walker_forget(PathWalker *walker);

/* As writer_sees_no_link. */
bool path_walker_sees_no_link(Run *run, const PathWalker *walker, Str path);

/* What is at the place now. */
int place_look_again(Run *run, const Place *place, Place *ret_place);
/* Opens what is at the place, and fails if that is no longer the file that was found there. */
int place_open(Run *run, const Place *place, int flags);
/* Whether a user other than root and ourselves can make names in it. */
bool directory_is_shared(const Directory *directory);
