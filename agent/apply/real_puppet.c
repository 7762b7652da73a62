#include "apply/real_puppet.h"
#include "base/path.h"
#include "sys/spawn.h"

int real_puppet_find(Run *run, const char **ret_path)
{
    const char *path = spawn_find_program(run, &(Command){.argv = ARGV(run, "puppet")});
    if (!path)
        return error_set(run, NO_POS, "Puppet is not installed: there is no 'puppet' in the PATH");
    /* Ours is a link to an agent, which need not be the one that is running. */
    if (str_is(path_name(str_from(path_absolute(run, path))), "agent"))
        return error_set(run, NO_POS, "Puppet is not installed: '%s' is the agent's own command", path);
    *ret_path = path;
    return 0;
}
