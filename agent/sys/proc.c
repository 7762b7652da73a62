#include "sys/proc.h"
#include "base/io.h"

/* The tables of a busy host's sockets are the largest. */
#define FILE_SIZE_MAX (256 * MIB)

Str proc_read(Run *run, pid_t pid, const char *name)
{
    const char *path = pid == PROC_SELF ? text_format(run, "/proc/self/%s", name)
                                        : text_format(run, "/proc/%d/%s", pid, name);
    Str text = STR("");
    if (io_read_file_if_exists(run, path, FILE_SIZE_MAX, &text) < 0)
        error_take(run);
    return text;
}
