/* getpwnam and its kin, without reading a long file from its start for each name. As with those, an entry
 * lasts until the next call, and NULL comes with errno. */
#pragma once

#include "base/run.h"

#include <grp.h>
#include <pwd.h>
#include <shadow.h>

const struct passwd *name_service_user(const char *name);
const struct passwd *name_service_user_by_id(uid_t uid);
const struct group *name_service_group(const char *name);
const struct group *name_service_group_by_id(gid_t gid);
const struct spwd *name_service_shadow(const char *name);

/* Whether, by this text of nsswitch.conf, what is found in the database's own file is the answer. */
bool name_service_files_decide(Str settings, const char *database);
