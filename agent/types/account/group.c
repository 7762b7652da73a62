#include "base/log.h"
#include "sys/accounts.h"
#include "types/account/edits.h"
#include "types/account/membership.h"
#include "types/account/order.h"
#include "types/params.h"

static const ParamSpec group_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "The group's name."},
    {"ensure", PARAM_ENUM, .choices = "present|absent",
     .help = "Whether it should exist; `present` by default."},
    {"allowdupe", PARAM_BOOLEAN, .help = "Allow a `gid` that another group has."},
    {"auth_membership", PARAM_BOOLEAN, .help = "Remove the members that `members` does not list."},
    {"forcelocal", PARAM_BOOLEAN, .help = "Without effect, and refused where libuser is installed."},
    {"gid", PARAM_INTEGER, .help = "Its number. Changing it does not change the group of any file."},
    {"members", PARAM_STRING, PARAM_LIST,
     .help = "Users who must be members. They must exist, or be made in the same run."},
    {"provider", PARAM_STRING, .help = "`groupadd`, the only one."},
    {"system", PARAM_BOOLEAN, .help = "Give a new group a number from the system's range."},
    IGNORED_CHOICE("attribute_membership", "inclusive|minimum"),
    IGNORED_PARAM("attributes"),
    IGNORED_PARAM("ia_load_module"),
};

static int group_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    TRY(account_validate(run, resource, "groupadd", "gid"));
    return argument_check(run, resource, "members", " \t:");
}

static void plan_command(Run *run, Step *step, const char *program, bool creates)
{
    const Resource *resource = step->resource;
    TextList argv = ARGV(run, program);
    if (param_is_set(resource, "gid")) {
        vec_push(run, &argv, "-g");
        vec_push(run, &argv, text_format(run, "%lld", (long long)param_integer(resource, "gid", 0)));
        account_add_flag(run, resource, "allowdupe", "-o", &argv);
    }
    if (creates)
        account_add_flag(run, resource, "system", "-r", &argv);
    vec_push(run, &argv, param_text(run, resource, "name", ""));
    account_edit(run, step, (AccountEdit){.argv = argv});
}

static int plan_members(Run *run, Step *step, const Group *group)
{
    if (!param_is_set(step->resource, "members"))
        return 0;
    if (resource_behaves(run, step->resource, DIALECT_GROUP_MEMBERS))
        return membership_plan(run, step, group);
    if (!step->taken)
        log_notice(run, "%s: Puppet %s does not manage 'members'", step->path, dialect_of(run)->name);
    return 0;
}

static int group_plan(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    Group group = {.name = param_text(run, resource, "name", "")};
    int exists = accounts_find_group(run, group.name, &group);
    TRY(exists);

    if (account_is_absent(run, resource)) {
        if (exists) {
            step_plan_removal(run, step);
            account_edit(run, step, (AccountEdit){.argv = ARGV(run, "groupdel", group.name)});
        }
        return 0;
    }
    if (!exists) {
        step_plan_creation(run, step);
        plan_command(run, step, "groupadd", true);
    } else if (param_integer(resource, "gid", group.gid) != group.gid) {
        step_plan_change(run, step, "gid", str_format(run, "%u", group.gid), param_str(run, resource, "gid"));
        plan_command(run, step, "groupmod", false);
    }
    return plan_members(run, step, &group);
}

static int group_list(Run *run, UNUSED Host *host, UNUSED const ResourceType *type, StrList *ret_titles)
{
    GroupList groups = accounts_all_groups(run);
    *ret_titles = (StrList){0};
    FOR_EACH (group, &groups)
        vec_push(run, ret_titles, str_from(group->name));
    return 0;
}

static const ResourceType group_type = {
    .schema = {.name = "group",
               .help = "Manages a group, with groupadd, groupmod, gpasswd and groupdel.",
               .params = group_params,
               .n_params = COUNT_OF(group_params)},
    .read_back = READ_BACK_AT_ONCE,
    .validate = group_validate,
    .relate = order_relate_group,
    .plan = group_plan,
    .apply = account_apply,
    .list = group_list,
};
REGISTER(types, group_type);
