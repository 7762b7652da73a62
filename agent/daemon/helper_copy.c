/* The Ruby helper loads its files as it needs them, and they must be of the daemon's own release. A run may
 * upgrade or remove the package, so a daemon that systemd has started uses a copy. */
#include "base/log.h"
#include "base/path.h"
#include "daemon/parts.h"
#include "ruby/process.h"
#include "sys/spawn.h"
#include "sys/trust.h"

/* The state's folder may hold what is not ours. */
#define FOLDER "agent-ruby-helper"

static int run_tool(Run *run, TextList argv)
{
    Command command = {.argv = argv, .environment = ARGV(run, "PATH=" SPAWN_SYSTEM_PATH)};
    return spawn_check(run, &command, NULL);
}

void helper_copy_make(Run *run, const Supervisor *supervisor)
{
    if (supervisor->systemd.notify_fd < 0)
        return;
    const char *copy = path_join(run, path_absolute(run, supervisor->config->paths.state), FOLDER);
    /* Its end takes the commands' keeper along. */
    AUTO_RUN Run scratch = {.log = run->log};
    TextList removal = ARGV(run, "rm", "-rf", copy);
    if (run_tool(&scratch, removal) == 0 &&
        run_tool(&scratch, ARGV(run, "cp", "-RL", path_beside_program(run, "ruby"), copy)) == 0 &&
        trust_check(&scratch, copy) == 0) {
        ruby_process_prefer_folder(copy);
        return;
    }
    log_warning(run, "cannot copy the Ruby helper: %s", error_message(&scratch, error_take(&scratch)).ptr);
    /* A part of it may have taken the last room on the disk. */
    run_tool(&scratch, removal);
}
