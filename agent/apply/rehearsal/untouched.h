#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Whether it is the same file, and nothing has changed it between the two looks. */
static inline bool file_is_untouched(const struct stat *then, const struct stat *now)
{
    return then->st_ino == now->st_ino && then->st_ctim.tv_sec == now->st_ctim.tv_sec &&
           then->st_ctim.tv_nsec == now->st_ctim.tv_nsec;
}
