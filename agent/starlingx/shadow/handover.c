#include "starlingx/shadow/handover.h"
#include "apply/real_puppet.h"
#include "base/buf.h"
#include "base/path.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define DIVERTED_SCRIPT "/usr/local/bin/puppet-manifest-apply.sh.puppet"

int shadow_hand_over(Run *run, const TextList *watch_arguments, const TextList *arguments)
{
    /* With no Puppet, the script would print [DONE]. */
    const char *puppet;
    if (real_puppet_find(run, &puppet) < 0)
        return error_wrap(run, NO_POS, "shadow mode is on");

    Buf command = {.run = run};
    TextList argv = {0};
    buf_add_text(&command, path_beside_program(run, "agent"));
    FOR_EACH (word, watch_arguments)
        buf_printf(&command, "\n%s", *word);
    vec_push(run, &argv, DIVERTED_SCRIPT);
    FOR_EACH (word, arguments) {
        buf_printf(&command, "\n%s", *word);
        vec_push(run, &argv, *word);
    }
    vec_push(run, &argv, NULL);

    const char *inherited = getenv("RUBYLIB") ?: "";
    setenv(
        "RUBYLIB",
        text_format(run, "%s/shadow%s%s", path_beside_program(run, "ruby"), *inherited ? ":" : "", inherited),
        1);
    setenv("MANIFEST_AGENT_SHADOW", buf_str(&command).ptr, 1);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    execv(DIVERTED_SCRIPT, (char *const *)argv.items);
    return error_errno(run, errno, "shadow mode is on, and StarlingX's own script '%s' cannot be run",
                       DIVERTED_SCRIPT);
}
