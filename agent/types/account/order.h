/* The automatic relationships of users and groups. Those that Puppet lacks yield, so they close no cycle. */
#pragma once

#include "types/type.h"

/* The `relate` of each type. */
int order_relate_user(Run *run, Host *host, const Resource *user, RelationList *relations);
int order_relate_group(Run *run, Host *host, const Resource *group, RelationList *relations);
/* For what belongs to the account that its `user` names: it comes after that user, or before them if both are
 * removed. */
int order_relate_belonging(Run *run, Host *host, const Resource *resource, RelationList *relations);
