/* A temporary folder for a test program. It is removed when the process that made it exits. */
#pragma once

#include "base/io.h"
#include "base/path.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SCRATCH_DEPTH_MAX 4

static pid_t scratch_owner;

static inline const char *scratch_folder(void);

static inline int scratch_remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                                       UNUSED struct FTW *place)
{
    return remove(path);
}

static inline void scratch_remove(void)
{
    if (getpid() == scratch_owner)
        nftw(scratch_folder(), scratch_remove_entry, SCRATCH_DEPTH_MAX, FTW_DEPTH | FTW_PHYS);
}

static inline const char *scratch_folder(void)
{
    static char folder[] = "/tmp/agent-test-XXXXXX";
    if (!scratch_owner) {
        scratch_owner = getpid();
        if (!mkdtemp(folder) || atexit(scratch_remove) != 0)
            abort();
    }
    return folder;
}

/* `name` is relative to the folder, or an absolute path in it. Gives the file's path. */
static inline const char *scratch_write(Run *run, const char *name, Str content)
{
    const char *path = path_join(run, scratch_folder(), name);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (io_write_all(run, fd, content) < 0)
        abort();
    return path;
}
