#include "base/log.h"
#include "base/path.h"
#include "base/suggest.h"
#include "cli/puppet/commands.h"
#include "cli/usage.h"
#include "sys/trust.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* With a standard descriptor closed, the next file opened would receive our output. */
static void fill_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static const CliCommand *find_command(Run *run, const Args *args, const char *name)
{
    CommandList commands = usage_commands(run);
    Suggestion nearest = {.typed = str_from(name)};
    FOR_EACH (command, &commands) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        suggest_consider(&nearest, str_from((*command)->name));
    }
    args_refuse(run, args, "unknown command '%s'%s", name,
                name[0] == '-' ? "; options go after the command" : suggest_text(run, &nearest));
    return NULL;
}

static int dispatch(Run *run, char **argv)
{
    Args args = {.argv = argv};
    if (!argv[0] || !argv[1])
        return args_refuse(run, &args, "no command given");
    Str first = str_from(argv[1]);
    if (str_is(first, "--version"))
        return cli_print(run, "agent %s\n", AGENT_VERSION);
    bool help = str_is(first, "--help") || str_is(first, "-h") || str_is(first, "help");
    if (help && !argv[2])
        return usage_print_overview(run);

    const CliCommand *command = find_command(run, &args, argv[help ? 2 : 1]);
    if (!command)
        return EXIT_USAGE;
    return help ? usage_print_command(run, command) : usage_run(run, command, argv, argv + 2);
}

/* Through a link with the name `puppet` or `facter`, the agent stands in for that program. */
static int dispatch_by_name(Run *run, char **argv)
{
    Str name = path_name(str_from(argv[0]));
    if (!str_is(name, "puppet") && !str_is(name, "facter"))
        return dispatch(run, argv);
    int status = (str_is(name, "puppet") ? puppet_main : facter_main)(run, argv);
    return status == EXIT_USAGE ? EXIT_FAILED : status;
}

int main(UNUSED int argc, char **argv)
{
    fill_standard_descriptors();
    /* A reader that goes away, or a file size limit, must fail a write and not end a run halfway. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* A caller that ignores SIGCHLD would take the exit status of every step from us. */
    signal(SIGCHLD, SIG_DFL);
    trust_set_arguments(argv);

    AUTO_RUN Run run = {0};
    int status = dispatch_by_name(&run, argv);
    if (status >= 0)
        return status;
    log_error(&run, run.error);
    return EXIT_FAILED;
}
