/* Tells, without reading a file or folder, that it has not changed. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

/* Zeroed is one that never holds. */
typedef struct FileStamp {
    bool is_proof; /* Any later change will show. Two changes in one tick of the clock get the same time. */
    dev_t device;  /* This and the rest are 0 if there is no such file. */
    ino_t inode;
    off_t size;
    struct timespec changed;
} FileStamp;

/* Take it before reading the file. Links are followed. */
FileStamp file_stamp_take(const char *path);
/* The same, where reading again costs more than waiting for the kernel's next tick, at most 10 ms. */
FileStamp file_stamp_await(const char *path);
/* Whether the file is certain to be as it was. */
bool file_stamp_holds(const FileStamp *stamp, const char *path);
