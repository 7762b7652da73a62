#include "types/refused.h"

#include "base/dialect.h"

static const ParamSpec refused_params[] = {{.name = "name", .kind = PARAM_ANY, .flags = PARAM_NAMEVAR}};

static int refuse(Run *run, UNUSED Host *host, const Resource *resource)
{
    return error_unsupported(run, resource->pos, "the resource type '%s' is not supported",
                             resource->schema->name);
}

#define REFUSED(type)                                                                                        \
    {                                                                                                        \
        .schema = {.name = #type,                                                                            \
                   .params = refused_params,                                                                 \
                   .n_params = COUNT_OF(refused_params),                                                     \
                   .names_may_repeat = true,                                                                 \
                   .takes_any = true},                                                                       \
        .validate = refuse                                                                                   \
    }

static const ResourceType refused_types[] = {
    REFUSED(computer),
    REFUSED(interface),
    REFUSED(k5login),
    REFUSED(macauthorization),
    REFUSED(mailalias),
    REFUSED(maillist),
    REFUSED(mcx),
    REFUSED(nagios_command),
    REFUSED(nagios_contact),
    REFUSED(nagios_contactgroup),
    REFUSED(nagios_host),
    REFUSED(nagios_hostdependency),
    REFUSED(nagios_hostescalation),
    REFUSED(nagios_hostextinfo),
    REFUSED(nagios_hostgroup),
    REFUSED(nagios_service),
    REFUSED(nagios_servicedependency),
    REFUSED(nagios_serviceescalation),
    REFUSED(nagios_serviceextinfo),
    REFUSED(nagios_servicegroup),
    REFUSED(nagios_timeperiod),
    REFUSED(router),
    REFUSED(scheduled_task),
    REFUSED(selboolean),
    REFUSED(selmodule),
    REFUSED(vlan),
    REFUSED(yumrepo),
    REFUSED(zfs),
    REFUSED(zone),
    REFUSED(zpool),
};

bool refused_type_find(Run *run, Str name, const ResourceType **ret_type)
{
    for (size_t i = 0; i < COUNT_OF(refused_types) && dialect_has(run, DIALECT_CORE_TYPES_BUILT_IN); i++)
        if (str_is(name, refused_types[i].schema.name)) {
            *ret_type = &refused_types[i];
            return true;
        }
    return false;
}
