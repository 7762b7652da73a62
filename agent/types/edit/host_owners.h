/* Which `host` resource a line of a hosts file belongs to. */
#pragma once

#include "sys/hosts.h"
#include "types/type.h"

#define HOSTS_PATH "/etc/hosts"

typedef struct HostIdentity {
    Str name;
    HostsFamily family; /* HOSTS_ANY_FAMILY for a resource that stands for the name in both. */
} HostIdentity;

HostIdentity host_identity(Run *run, const Host *host, const Resource *resource);
/* The entry with the attributes that the resource sets. */
HostsEntry host_wanted_entry(Run *run, const Resource *resource, HostsEntry entry);
/* As hosts_find. The steps of a run share the work on one text. */
HostsLines host_find(Run *run, Host *host, Str text, const StrList *names);
/* Of an entry in the resource's own file. */
bool host_owns(Run *run, Host *host, const Resource *resource, const HostsEntry *entry);
/* Which resource of the run has the say over an entry in this one's file; or NULL. */
const Resource *host_owner(Run *run, Host *host, const Resource *resource, const HostsEntry *entry);
/* For a purge: a title for each entry of HOSTS_PATH that belongs to no resource. */
StrList host_unowned_titles(Run *run, Host *host, Str text);
