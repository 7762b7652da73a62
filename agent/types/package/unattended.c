#include "types/package/unattended.h"

#include "types/package/lock.h"
#include "types/package/offers.h"
#include "types/params.h"

static int make_command(Run *run, const Step *step, TextList argv, Command *ret_command)
{
    TRY(step_tool(run, step, argv, ret_command));
    ret_command->capture = CAPTURE_TAIL;
    vec_push(run, &ret_command->environment, "DEBIAN_FRONTEND=noninteractive");
    vec_push(run, &ret_command->environment, "APT_LISTBUGS_FRONTEND=none");
    vec_push(run, &ret_command->environment, "APT_LISTCHANGES_FRONTEND=none");
    return 0;
}

static int run_with_input(Run *run, const Step *step, TextList argv, Str input)
{
    Command command;
    CommandResult result;
    TRY(make_command(run, step, argv, &command));
    command.input = input;
    TRY(lock_run(run, step, &command, &result));
    return result.exit_code == 0 ? 0 : spawn_fail(run, &command, &result, NULL);
}

int unattended_run(Run *run, const Step *step, TextList argv)
{
    return run_with_input(run, step, argv, STR(""));
}

int unattended_succeeds(Run *run, const Step *step, TextList argv)
{
    Command command;
    CommandResult result;
    TRY(make_command(run, step, argv, &command));
    TRY(lock_run(run, step, &command, &result));
    return result.exit_code == 0;
}

int unattended_select(Run *run, const Step *step, Str selections)
{
    return run_with_input(run, step, ARGV(run, "dpkg", "--set-selections"), selections);
}

const char *unattended_conffiles(Run *run, const Resource *resource)
{
    return param_is(run, resource, "configfiles", "replace") ? "--force-confnew" : "--force-confold";
}

TextList unattended_apt_get(Run *run, const Resource *resource)
{
    return ARGV(run, "apt-get", "-q", "-y", APT_EXACT_NAMES, "-o",
                text_format(run, "DPkg::Options::=%s", unattended_conffiles(run, resource)));
}
