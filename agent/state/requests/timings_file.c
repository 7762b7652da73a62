#include "state/requests/timings_file.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/secrets.h"
#include "state/requests/timings_format.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *folder_of(Run *run, const Config *config)
{
    return path_join(run, config->paths.state, "timings");
}

static const char *path_of(Run *run, const Config *config, int64_t number)
{
    return path_join(run, folder_of(run, config), text_format(run, "run-%" PRId64, number));
}

static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static int save(Run *run, const Config *config, int64_t number)
{
    Timings timings;
    if (!timings_take(run, &timings))
        return error_set(run, NO_POS, "they were not recorded");
    Str bytes = timings_encode(run, &timings);

    const char *path = path_of(run, config, number);
    AUTO_CLOSE int fd = create(path);
    if (fd < 0 && errno == ENOENT && mkdir(folder_of(run, config), 0700) == 0)
        fd = create(path);
    if (fd < 0)
        return error_errno(run, errno, "cannot create '%s'", path);
    if (io_write_all(run, fd, bytes) == 0)
        return 0;
    unlink(path);
    return error_wrap(run, NO_POS, "cannot write '%s'", path);
}

void timings_file_save(Run *run, const Config *config, int64_t number)
{
    AUTO_RUN Run scratch = {.log = run->log};
    secrets_inherit(&scratch, run);
    if (save(&scratch, config, number) < 0)
        log_debug(run, "The run's timings are not kept: %s", error_message(&scratch, scratch.error).ptr);
    timings_stop();
}

int timings_file_read(Run *run, const Config *config, int64_t number, Timings *ret_timings)
{
    const char *path = path_of(run, config, number);
    Str bytes;
    int found = io_read_file_if_exists(run, path, TIMINGS_SIZE_MAX, &bytes);
    if (found > 0 && timings_decode(run, bytes, ret_timings) < 0)
        return error_wrap(run, NO_POS, "cannot read '%s'", path);
    return found;
}

void timings_file_remove(Run *run, const Config *config, int64_t number)
{
    unlink(path_of(run, config, number));
}
