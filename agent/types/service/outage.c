#include "types/service/outage.h"

#include "base/io.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* A service's name may be any text. */
static const char *note_path(Run *run, const Service *service)
{
    return text_format(run, "%s/restarting-%016" PRIx64, service->step->host->site->config->paths.state,
                       str_hash(str_from(unit_full_name(run, service->name))));
}

void outage_begin(Run *run, const Service *service)
{
    /* There the service manager decides what runs on which controller. */
    if (service->step->host->starlingx)
        return;
    const char *path = note_path(run, service);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        log_debug(run, "Cannot make '%s': %m", path);
}

bool outage_is_open(Run *run, const Service *service)
{
    return io_exists(note_path(run, service));
}

void outage_end(Run *run, const Service *service)
{
    unlink(note_path(run, service));
}
