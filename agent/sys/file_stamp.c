#include "sys/file_stamp.h"

#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND ((int64_t)1000000000)
/* The coarsest file systems count in steps of this many seconds. */
#define COARSEST_SECONDS 2
/* The longest tick is 10 ms. */
#define TICK_PAUSES_MAX 12

/* Whether a change from `now` on could get the same time. One far ahead is from before the clock was set. */
static bool is_recent(struct timespec changed, struct timespec now)
{
    int64_t seconds = (int64_t)now.tv_sec - changed.tv_sec;
    if (seconds > COARSEST_SECONDS || seconds < -COARSEST_SECONDS)
        return false;
    return changed.tv_nsec == 0 || seconds * NS_PER_SECOND + now.tv_nsec - changed.tv_nsec <= 0;
}

/* A missing file has a zeroed status. False if it cannot be told. */
static bool look(const char *path, struct stat *ret_status)
{
    *ret_status = (struct stat){0};
    return stat(path, ret_status) == 0 || errno == ENOENT;
}

FileStamp file_stamp_of(const struct stat *status)
{
    /* No file gets an earlier time than this clock shows. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return (FileStamp){.is_proof = !is_recent(status->st_ctim, now), .status = *status};
}

FileStamp file_stamp_take(const char *path)
{
    struct stat status;
    return look(path, &status) ? file_stamp_of(&status) : (FileStamp){0};
}

FileStamp file_stamp_await(const char *path)
{
    FileStamp stamp = file_stamp_take(path);
    for (int pauses = 0; !stamp.is_proof && stamp.status.st_ctim.tv_nsec && pauses < TICK_PAUSES_MAX;
         pauses++) {
        poll(NULL, 0, 1);
        stamp = file_stamp_take(path);
    }
    return stamp;
}

bool file_stamp_holds(const FileStamp *stamp, const char *path)
{
    struct stat now;
    return stamp->is_proof && look(path, &now) && status_is_same(&stamp->status, &now);
}

static bool times_are_same(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool status_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           times_are_same(a->st_mtim, b->st_mtim) && times_are_same(a->st_ctim, b->st_ctim);
}
