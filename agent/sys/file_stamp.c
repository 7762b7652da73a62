#include "sys/file_stamp.h"

#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <sys/stat.h>

#define NS_PER_SECOND ((int64_t)1000000000)
/* The coarsest file systems count in steps of this many seconds. */
#define COARSEST_SECONDS 2
/* The longest tick is 10 ms. */
#define TICK_PAUSES_MAX 12

/* False if it cannot be told. Unlike the time of modification, no program can set that of the change. */
static bool look(const char *path, FileStamp *ret_stamp)
{
    struct stat status = {0};
    bool is_told = stat(path, &status) == 0 || errno == ENOENT;
    *ret_stamp = (FileStamp){
        .device = status.st_dev, .inode = status.st_ino, .size = status.st_size, .changed = status.st_ctim};
    return is_told;
}

/* Whether a change from `now` on could get the same time. One far ahead is from before the clock was set. */
static bool is_recent(struct timespec changed, struct timespec now)
{
    int64_t seconds = (int64_t)now.tv_sec - changed.tv_sec;
    if (seconds > COARSEST_SECONDS || seconds < -COARSEST_SECONDS)
        return false;
    return changed.tv_nsec == 0 || seconds * NS_PER_SECOND + now.tv_nsec - changed.tv_nsec <= 0;
}

FileStamp file_stamp_take(const char *path)
{
    /* No file gets an earlier time than this clock shows. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    FileStamp stamp;
    bool is_told = look(path, &stamp);
    stamp.is_proof = is_told && !is_recent(stamp.changed, now);
    return stamp;
}

FileStamp file_stamp_await(const char *path)
{
    FileStamp stamp = file_stamp_take(path);
    for (int pauses = 0; !stamp.is_proof && stamp.changed.tv_nsec && pauses < TICK_PAUSES_MAX; pauses++) {
        poll(NULL, 0, 1);
        stamp = file_stamp_take(path);
    }
    return stamp;
}

bool file_stamp_holds(const FileStamp *stamp, const char *path)
{
    FileStamp now;
    return stamp->is_proof && look(path, &now) && now.device == stamp->device && now.inode == stamp->inode &&
           now.size == stamp->size && now.changed.tv_sec == stamp->changed.tv_sec &&
           now.changed.tv_nsec == stamp->changed.tv_nsec;
}
