/* Descriptors and reading. Managed files are changed through the atomic writer, never from here. */
#pragma once

#include "base/run.h"

#include <sys/types.h>

/* Closes *fd if it is open, sets it to -1, and keeps errno. */
void fd_close(int *fd);
#define AUTO_CLOSE CLEANUP(fd_close)
/* Hands over a descriptor that AUTO_CLOSE would close. */
int fd_take(int *fd);
/* Closes `first` and all above it. It only calls the kernel, so it is safe after vfork. -1 with errno. */
int fd_close_from(int first);

/* Reads to the end. More than size_max bytes is an error. Errors do not name the file: wrap them. */
int io_read_all(Run *run, int fd, size_t size_max, Str *ret_content);
int io_write_all(Run *run, int fd, Str content);
/* 1 with the content, or 0 if there is no such file. */
int io_read_file_if_exists(Run *run, const char *path, size_t size_max, Str *ret_content);
int io_read_file(Run *run, const char *path, size_t size_max, Str *ret_content);
/* The names in a directory, sorted, without "." and "..". A missing directory gives 0 and no names. */
int io_list_directory(Run *run, int dir_fd, const char *path, StrList *ret_names);
/* As `mkdir -p`, for the agent's own folders. The last one gets `mode`, and new parents 0755. */
int io_make_directories(Run *run, const char *path, mode_t mode);
/* A new folder in /tmp that only this user can enter. The caller removes it. */
int io_make_scratch_folder(Run *run, const char **ret_path);
bool io_exists(const char *path);
/* The same, but true of a link that leads nowhere too. */
bool io_is_named(const char *path);
bool io_is_directory(const char *path);
