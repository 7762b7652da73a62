/* Tells, without reading a file or folder, that it has not changed. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Zeroed is one that never holds. */
typedef struct FileStamp {
    bool is_proof; /* Any later change will show. Two changes in one tick of the clock get the same time. */
    struct stat status; /* Zeroed if there is no such file. No program can set its time of change. */
} FileStamp;

/* Take it before reading the file. Links are followed. */
FileStamp file_stamp_take(const char *path);
/* The same, from a status that was just taken. */
FileStamp file_stamp_of(const struct stat *status);
/* file_stamp_take, where reading again costs more than waiting for the kernel's next tick, at most 10 ms. */
FileStamp file_stamp_await(const char *path);
/* Whether the file is certain to be as it was. */
bool file_stamp_holds(const FileStamp *stamp, const char *path);

/* The same file, size and times. */
bool status_is_same(const struct stat *a, const struct stat *b);
