#include "types/account/user.h"

#include "base/path.h"
#include "base/secrets.h"
#include "sys/accounts.h"
#include "sys/name_service.h"
#include "types/account/edits.h"
#include "types/account/membership.h"
#include "types/account/order.h"
#include "types/params.h"
#include "types/ssh/purge.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SECONDS_PER_DAY 86400
#define DATE_FORMAT "%Y-%m-%d"

static const ParamSpec user_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "The login name."},
    {"ensure", PARAM_ENUM, .choices = "present|absent",
     .help = "Whether the account should exist; `present` by default. As in Puppet, a manifest that gives no "
             "field creates nothing."},
    {"allowdupe", PARAM_BOOLEAN, .help = "Allow a `uid` that another user has."},
    {"comment", PARAM_STRING, .help = "The full name, or other description."},
    {"expiry", PARAM_STRING, .help = "The day on which the account expires, as `YYYY-MM-DD`, or `absent`."},
    {"forcelocal", PARAM_BOOLEAN, .help = "Without effect, and refused where libuser is installed."},
    {"gid", PARAM_STRING, PARAM_LIST,
     .help =
         "The primary group, by name or number. Of a list, any will do, and the first that exists is set."},
    {"groups", PARAM_STRING, PARAM_LIST, .help = "Other groups that the user must be in, by name."},
    {"home", PARAM_STRING, .help = "The home directory. Changing it moves no file."},
    {"managehome", PARAM_BOOLEAN,
     .help = "Create the home directory with the user, and remove it with them."},
    {"membership", PARAM_ENUM, .choices = "inclusive|minimum",
     .help =
         "`inclusive` takes the user out of the groups that `groups` does not list; `minimum` by default."},
    {"password", PARAM_STRING,
     .help = "The password's hash, as `/etc/shadow` holds it. It is never logged or put on a command line."},
    {"password_max_age", PARAM_INTEGER, .help = "Days after which the password must change; -1 for never."},
    {"password_min_age", PARAM_INTEGER,
     .help = "Days before the password may change again; -1 for no limit."},
    {"password_warn_days", PARAM_INTEGER, .help = "Days of warning before the password expires."},
    {"provider", PARAM_STRING, .help = "`useradd`, the only one."},
    {"purge_ssh_keys", PARAM_STRING, PARAM_LIST | PARAM_EARLY,
     .help = "Remove the keys that no `ssh_authorized_key` manages: with true, from "
             "`~/.ssh/authorized_keys`; or from these files, which may start with `~/` or `%h/`."},
    {"shell", PARAM_STRING, .help = "The login shell, which must exist."},
    {"system", PARAM_BOOLEAN, .help = "Give a new user a number from the system's range."},
    {"uid", PARAM_INTEGER, .help = "The user's number."},
    IGNORED_CHOICE("attribute_membership", "inclusive|minimum"),
    IGNORED_PARAM("attributes"),
    IGNORED_CHOICE("auth_membership", "inclusive|minimum"),
    IGNORED_PARAM("auths"),
    IGNORED_PARAM("ia_load_module"),
    IGNORED_PARAM("iterations"),
    IGNORED_CHOICE("key_membership", "inclusive|minimum"),
    IGNORED_PARAM("keys"),
    IGNORED_PARAM("loginclass"),
    IGNORED_CHOICE("profile_membership", "inclusive|minimum"),
    IGNORED_PARAM("profiles"),
    IGNORED_PARAM("project"),
    IGNORED_CHOICE("role_membership", "inclusive|minimum"),
    IGNORED_PARAM("roles"),
    IGNORED_PARAM("salt"),
};

/* In the order in which Puppet changes them. */
typedef enum Field {
    HOME,
    UID,
    GID,
    COMMENT,
    SHELL,
    PASSWORD,
    MIN_AGE,
    MAX_AGE,
    WARN_DAYS,
    GROUPS,
    EXPIRY,
    N_FIELDS
} Field;

static const struct {
    const char *name, *program, *flag;
} fields[N_FIELDS] = {
    [HOME] = {"home", "usermod", "-d"},
    [UID] = {"uid", "usermod", "-u"},
    [GID] = {"gid", "usermod", "-g"},
    [COMMENT] = {"comment", "usermod", "-c"},
    [SHELL] = {"shell", "usermod", "-s"},
    [PASSWORD] = {"password", "chpasswd", "-e"},
    [MIN_AGE] = {"password_min_age", "chage", "-m"},
    [MAX_AGE] = {"password_max_age", "chage", "-M"},
    [WARN_DAYS] = {"password_warn_days", "chage", "-W"},
    [GROUPS] = {"groups", "usermod", "-G"},
    [EXPIRY] = {"expiry", "usermod", "-e"},
};

/* Each field as its tool takes it; NULL for one that is not managed. */
typedef struct Account {
    const char *fields[N_FIELDS];
} Account;

static const char *date_text(Run *run, time_t time)
{
    char text[32];
    struct tm parts;
    size_t size = gmtime_r(&time, &parts) ? strftime(text, sizeof text, DATE_FORMAT, &parts) : 0;
    return str_c(run, (Str){text, size});
}

/* A day that does not exist would be stored as another, and so change in every run. */
static bool is_date(Run *run, const char *text)
{
    struct tm parts = {0};
    return strptime(text, DATE_FORMAT, &parts) && strcmp(date_text(run, timegm(&parts)), text) == 0;
}

static int user_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    if (param_str(run, resource, "password").len >= SECRET_DATA_SIZE_MIN)
        secrets_add(run, param_str(run, resource, "password"));
    TRY(account_validate(run, resource, "useradd", "uid"));
    for (Field field = 0; field < N_FIELDS; field++)
        TRY(argument_check(run, resource, fields[field].name, field == GROUPS ? ":, \t" : ":"));

    StrList groups = param_list(run, resource, "groups");
    int64_t number;
    FOR_EACH (group, &groups)
        if (!group->len || str_to_int(*group, 10, &number))
            return error_set(run, param_pos(resource, "groups"), "'groups' takes names, not '%.*s'",
                             STR_ARG(*group));
    const char *expiry = param_text(run, resource, "expiry", "absent");
    if (strcmp(expiry, "absent") != 0 && !is_date(run, expiry))
        return error_set(run, param_pos(resource, "expiry"),
                         "'expiry' must be a day as YYYY-MM-DD, or absent");
    return 0;
}

bool user_is_created(Run *run, const Resource *user)
{
    bool is_managed = param_is_set(user, "ensure") || user->from_yaml || user->waits;
    for (Field field = 0; field < N_FIELDS; field++)
        is_managed |= param_is_set(user, fields[field].name);
    return is_managed && !account_is_absent(run, user);
}

static Account wanted_account(Run *run, const Resource *resource)
{
    Account wanted = {0};
    for (Field field = 0; field < N_FIELDS; field++) {
        const char *name = fields[field].name;
        wanted.fields[field] = param_text(run, resource, name, NULL);
        if (wanted.fields[field] && schema_param(resource->schema, str_from(name))->kind == PARAM_INTEGER)
            wanted.fields[field] = text_format(run, "%lld", (long long)param_integer(resource, name, 0));
    }
    if (param_is_set(resource, "groups"))
        wanted.fields[GROUPS] = str_c(run, account_join_names(run, param_list(run, resource, "groups")));
    if (param_is(run, resource, "expiry", "absent"))
        wanted.fields[EXPIRY] = "";
    return wanted;
}

static int read_shadow(Run *run, const char *name, const Account *wanted, Account *current)
{
    if (!wanted->fields[PASSWORD] && !wanted->fields[MIN_AGE] && !wanted->fields[MAX_AGE] &&
        !wanted->fields[WARN_DAYS] && !wanted->fields[EXPIRY])
        return 0;
    const struct spwd *entry = name_service_shadow(name);
    if (!entry && geteuid() != 0)
        return error_errno(run, EACCES, "cannot read the password fields of '%s'", name);
    struct spwd shadow =
        entry ? *entry : (struct spwd){.sp_min = -1, .sp_max = -1, .sp_warn = -1, .sp_expire = -1};
    /* Without shadow passwords, the tools keep the hash in /etc/passwd. */
    const struct passwd *unshadowed = entry ? NULL : name_service_user(name);
    if (unshadowed)
        shadow.sp_pwdp = unshadowed->pw_passwd;
    current->fields[PASSWORD] = str_c(run, str_from(shadow.sp_pwdp));
    current->fields[MIN_AGE] = text_format(run, "%ld", shadow.sp_min);
    current->fields[MAX_AGE] = text_format(run, "%ld", shadow.sp_max);
    current->fields[WARN_DAYS] = text_format(run, "%ld", shadow.sp_warn);
    current->fields[EXPIRY] = shadow.sp_expire < 0 ? "" : date_text(run, shadow.sp_expire * SECONDS_PER_DAY);
    return 0;
}

/* Also adds them to the wanted ones, unless the resource lists all. */
static void read_groups(Run *run, const Resource *resource, const User *user, Account *wanted,
                        Account *current)
{
    StrList all = param_list(run, resource, "groups");
    /* By name, since two groups can share a number. */
    StrList names = accounts_memberships(run, user->name, &all);
    if (!param_is(run, resource, "membership", "inclusive"))
        FOR_EACH (name, &names)
            vec_push(run, &all, *name);
    current->fields[GROUPS] = str_c(run, account_join_names(run, names));
    wanted->fields[GROUPS] = str_c(run, account_join_names(run, all));
}

/* The user's own group if it is among the choices, else the first that exists. If none does, the name stays:
 * in a dry run an earlier step may be about to make it, and in a real one usermod says what is wrong. */
static int choose_gid(Run *run, const Resource *resource, const User *user, Account *wanted)
{
    StrList choices = param_list(run, resource, "gid");
    bool chosen = false;
    FOR_EACH (choice, &choices) {
        int64_t number;
        gid_t gid = 0;
        int found = accounts_find_gid(run, str_c(run, *choice), &gid);
        TRY(found);
        if (!str_to_int(*choice, 10, &number))
            number = found ? (int64_t)gid : -1;
        if (number == user->gid || (found && !chosen)) {
            wanted->fields[GID] = text_format(run, "%lld", (long long)number);
            chosen = true;
        }
    }
    return 0;
}

static void plan_password(Run *run, Step *step, const char *name, const char *hash)
{
    account_edit(
        run, step,
        (AccountEdit){.argv = ARGV(run, "chpasswd", "-e"), .input = str_format(run, "%s:%s\n", name, hash)});
}

static int check_shell(Run *run, const Step *step, const char *shell)
{
    if (shell && *shell && !step->noop && access(shell, X_OK) < 0)
        return error_errno(run, errno, "cannot use '%s' as a shell", shell);
    return 0;
}

static int plan_field(Run *run, Step *step, const char *name, Field field, const char *from, const char *to)
{
    if (field == PASSWORD) {
        ChangeValue hidden = change_hidden(HIDING_SENSITIVE);
        vec_push(run, &step->changes,
                 (Change){.property = "password",
                          .kind = CHANGE_PASSWORD,
                          .before = hidden,
                          .after = hidden,
                          .old_password = digest_of_text(str_from(from))});
        plan_password(run, step, name, to);
        return 0;
    }
    if (field == SHELL)
        TRY(check_shell(run, step, to));
    step_plan_change(run, step, fields[field].name, str_from(from), str_from(to));
    TextList argv = ARGV(run, fields[field].program, fields[field].flag, to);
    if (field == UID)
        account_add_flag(run, step->resource, "allowdupe", "-o", &argv);
    vec_push(run, &argv, name);
    account_edit(run, step, (AccountEdit){.argv = argv});
    return 0;
}

/* usermod drops a slash from the end of a home, and useradd does not. */
static bool are_alike(Run *run, Field field, const char *from, const char *to)
{
    if (field == HOME && *from == '/' && *to == '/')
        return str_equal(path_normalize(run, str_from(from)), path_normalize(run, str_from(to)));
    return strcmp(from, to) == 0;
}

static int plan_changes(Run *run, Step *step, const User *user, Account wanted)
{
    Account current = {{[HOME] = user->home,
                        [UID] = text_format(run, "%u", user->uid),
                        [GID] = text_format(run, "%u", user->gid),
                        [COMMENT] = user->comment,
                        [SHELL] = user->shell}};
    TRY(read_shadow(run, user->name, &wanted, &current));
    TRY(choose_gid(run, step->resource, user, &wanted));
    if (wanted.fields[GROUPS])
        read_groups(run, step->resource, user, &wanted, &current);
    for (Field field = 0; field < N_FIELDS; field++) {
        const char *from = current.fields[field], *to = wanted.fields[field];
        if (from && to && !are_alike(run, field, from, to))
            TRY(plan_field(run, step, user->name, field, from, to));
    }
    return 0;
}

static void add_fields(Run *run, const Account *wanted, const Field *which, size_t count, TextList *argv)
{
    for (size_t i = 0; i < count; i++) {
        const char *value = wanted->fields[which[i]];
        if (value && *value) {
            vec_push(run, argv, fields[which[i]].flag);
            vec_push(run, argv, value);
        }
    }
}

static int choose_first_gid(Run *run, const Resource *resource, Account *wanted)
{
    StrList choices = param_list(run, resource, "gid");
    FOR_EACH (choice, &choices) {
        int found = accounts_find_gid(run, str_c(run, *choice), &(gid_t){0});
        TRY(found);
        if (found) {
            wanted->fields[GID] = str_c(run, *choice);
            break;
        }
    }
    return 0;
}

static int plan_creation(Run *run, Step *step, const char *name, Account *wanted)
{
    static const Field at_creation[] = {COMMENT, EXPIRY, GID, GROUPS, HOME, SHELL, UID};
    static const Field ages[] = {MIN_AGE, MAX_AGE, WARN_DAYS};
    const Resource *resource = step->resource;
    TRY(check_shell(run, step, wanted->fields[SHELL]));
    TRY(choose_first_gid(run, resource, wanted));
    step_plan_creation(run, step);

    /* useradd refuses to make the user's own group if one of that name exists. */
    Group namesake;
    int has_namesake = wanted->fields[GID] ? 0 : accounts_find_group(run, name, &namesake);
    TRY(has_namesake);
    TextList argv = has_namesake ? ARGV(run, "useradd", "-g", name) : ARGV(run, "useradd");
    add_fields(run, wanted, at_creation, COUNT_OF(at_creation), &argv);
    if (wanted->fields[UID])
        account_add_flag(run, resource, "allowdupe", "-o", &argv);
    vec_push(run, &argv, param_boolean(resource, "managehome", false) ? "-m" : "-M");
    account_add_flag(run, resource, "system", "-r", &argv);
    vec_push(run, &argv, name);
    account_edit(run, step, (AccountEdit){.argv = argv});

    argv = ARGV(run, "chage");
    add_fields(run, wanted, ages, COUNT_OF(ages), &argv);
    if (argv.count > 1) {
        vec_push(run, &argv, name);
        account_edit(run, step, (AccountEdit){.argv = argv});
    }
    /* Puppet sets a first password with usermod. Any process can read that command line, so it will only do
     * for a mark such as "!!", which locks the account and is no secret. */
    const char *hash = wanted->fields[PASSWORD];
    if (hash && hash[strspn(hash, "!*")] == '\0')
        account_edit(run, step, (AccountEdit){.argv = ARGV(run, "usermod", "-p", hash, name)});
    else if (hash)
        plan_password(run, step, name, hash);
    return 0;
}

/* userdel may take the user's own group along, which comes back with its number if it is declared. */
static int plan_removal(Run *run, Step *step, const User *user)
{
    TextList argv = ARGV(run, "userdel");
    account_add_flag(run, step->resource, "managehome", "-r", &argv);
    vec_push(run, &argv, user->name);
    step_plan_removal(run, step);
    account_edit(run, step, (AccountEdit){.argv = argv});

    const Resource *declared = catalog_find(run, step->host->catalog, STR("group"), str_from(user->name));
    Group own;
    int is_kept =
        declared && !account_is_absent(run, declared) ? accounts_find_group(run, user->name, &own) : 0;
    TRY(is_kept);
    if (is_kept && own.gid == user->gid) {
        argv = ARGV(run, "groupadd", "-f", "-o", "-g", text_format(run, "%u", own.gid), own.name);
        account_edit(run, step, (AccountEdit){.argv = argv});
    }
    return 0;
}

static int user_plan(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    const char *name = param_text(run, resource, "name", "");
    User user;
    int exists = accounts_find_user(run, name, &user);
    TRY(exists);
    if (account_is_absent(run, resource))
        return exists ? plan_removal(run, step, &user) : 0;
    Account wanted = wanted_account(run, resource);
    if (!exists && !user_is_created(run, resource))
        return 0;
    TRY(exists ? plan_changes(run, step, &user, wanted) : plan_creation(run, step, name, &wanted));
    return membership_plan_joins(run, step, name);
}

/* useradd gives a system account no expiry, and fills what is declared empty from its own defaults. So a new
 * account gets what it still lacks as an old one would. */
static int user_apply(Run *run, Step *step)
{
    TRY(account_apply(run, step));
    if (step->changes.items[0].kind != CHANGE_CREATE)
        return 0;
    User user;
    int exists = accounts_find_user(run, param_text(run, step->resource, "name", ""), &user);
    if (exists <= 0)
        return exists;
    Step rest = *step;
    rest.changes = (ChangeList){0};
    rest.plan = NULL;
    TRY(plan_changes(run, &rest, &user, wanted_account(run, step->resource)));
    return account_apply(run, &rest);
}

static int user_list(Run *run, UNUSED Host *host, UNUSED const ResourceType *type, StrList *ret_titles)
{
    UserList users = accounts_all_users(run);
    *ret_titles = (StrList){0};
    FOR_EACH (user, &users)
        vec_push(run, ret_titles, str_from(user->name));
    return 0;
}

static const ResourceType user_type = {
    .schema = {.name = "user",
               .help = "Manages an account, with useradd, usermod, chage, chpasswd and userdel.",
               .params = user_params,
               .n_params = COUNT_OF(user_params)},
    .read_back = READ_BACK_AT_ONCE,
    .generates_while_waiting = true,
    .validate = user_validate,
    .generate = key_purge_generate,
    .relate = order_relate_user,
    .plan = user_plan,
    .apply = user_apply,
    .list = user_list,
};
REGISTER(types, user_type);
