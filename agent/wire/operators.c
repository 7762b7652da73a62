#include "wire/operators.h"
#include "base/log.h"

static Keyring load(Run *run, const char *setting, const char *path, StrList *problems)
{
    StrList found = {0};
    Keyring keys = path ? keyring_load(run, path, &found) : (Keyring){0};
    FOR_EACH (problem, &found)
        vec_push(run, problems,
                 str_format(run, "passing over a file of %s: %.*s", setting, STR_ARG(*problem)));
    return keys;
}

Operators operators_load(Run *run, const BrokerConfig *broker, StrList *ret_problems)
{
    *ret_problems = (StrList){0};
    Operators operators = {.all = load(run, "trusted_keys", broker->trusted_keys, ret_problems)};
    operators.admins = load(run, "admin_keys", broker->admin_keys, ret_problems);
    FOR_EACH (admin, &operators.admins)
        vec_push(run, &operators.all, *admin);
    return operators;
}

const char *operators_name(Run *run, const Operators *operators, const PublicKey *key)
{
    const NamedKey *named = keyring_find(&operators->all, key);
    const char *text = key_to_text(run, key);
    return named && *named->name
               ? text_format(run, "%s (%s)", log_clean(run, str_from(named->name)).ptr, text)
               : text;
}
