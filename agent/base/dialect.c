#include "base/dialect.h"
#include "base/run.h"

#include <string.h>

#define IN_5(name, five, seven, eight) five,
#define IN_7(name, five, seven, eight) seven,
#define IN_8(name, five, seven, eight) eight,
#define NAME(name, ...) #name,

static const Dialect puppet_5 = {"5.5", "5.5.22", "3.14.12", {BEHAVIOURS(IN_5)}};
static const Dialect puppet_7 = {"7", "7.23.0", "4.3.0", {BEHAVIOURS(IN_7)}};
static const Dialect puppet_8 = {"8", "8.10.0", "4.10.0", {BEHAVIOURS(IN_8)}};

const Dialect *dialect_default(void)
{
    return &puppet_7;
}

int dialect_find(Run *run, const char *name, const Dialect **ret_dialect)
{
    static const Dialect *const dialects[] = {&puppet_5, &puppet_7, &puppet_8};
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        if (strcmp(dialects[i]->name, name) == 0) {
            *ret_dialect = dialects[i];
            return 0;
        }
    }
    return error_set(run, NO_POS, "'%s' is not a Puppet version that the agent follows: give 5.5, 7 or 8",
                     name);
}

const Dialect *dialect_of_system(const char *id, const char *version_id)
{
    if (strcmp(id, "debian") == 0 && strcmp(version_id, "11") == 0)
        return &puppet_5;
    if (strcmp(id, "debian") == 0 && strcmp(version_id, "13") == 0)
        return &puppet_8;
    return dialect_default();
}

const Dialect *dialect_of(const Run *run)
{
    return run->dialect ?: dialect_default();
}

bool dialect_has(const Run *run, Behaviour behaviour)
{
    return dialect_of(run)->has[behaviour];
}

const char *dialect_behaviour_name(Behaviour behaviour)
{
    static const char *const names[] = {BEHAVIOURS(NAME)};
    return names[behaviour];
}

const char *dialect_mark(Run *run, const Dialect *dialect)
{
    return dialect == dialect_default() ? "" : text_format(run, "Puppet %s\n", dialect->name);
}
