#include "sys/lifeline.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

int lifeline_make(Run *run, int *ret_read_fd, int *ret_write_fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(run, errno, "cannot make a pipe");
    *ret_read_fd = ends[0];
    *ret_write_fd = ends[1];
    return 0;
}

bool lifeline_hold(int read_fd, int signal_number)
{
    struct stat status;
    return fstat(read_fd, &status) == 0 && S_ISFIFO(status.st_mode) &&
           fcntl(read_fd, F_SETOWN, getpid()) == 0 && fcntl(read_fd, F_SETSIG, signal_number) == 0 &&
           fcntl(read_fd, F_SETFL, O_ASYNC) == 0 &&
           poll(&(struct pollfd){.fd = read_fd, .events = POLLIN}, 1, 0) == 0;
}
