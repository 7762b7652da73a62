/* A file that is read again and again. Its draft, with the indexes, is kept from one reading to the next. */
#pragma once

#include "sys/draft/draft.h"
#include "sys/file_stamp.h"

/* Zeroed has seen nothing. */
typedef struct SeenFile {
    Draft *draft; /* The caller may edit it. */
    size_t version, readings;
    FileStamp stamp; /* These three are of the last time that the text was read. */
    size_t n_commands;
    int64_t read_at_ms;
} SeenFile;

/* Gives the draft the text that the regular file has now. It is read unless that was just done, and its
 * status is the same. More than size_max bytes is an error, which does not name the file. */
int seen_file_read(Run *run, SeenFile *seen, int fd, size_t size_max);
/* The next reading does not go by the status. */
void seen_file_doubt(SeenFile *seen);
