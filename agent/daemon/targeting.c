#include "daemon/targeting.h"
#include "base/io.h"
#include "base/path.h"
#include "sys/mount_points.h"

#include <string.h>

const char *targeting_personality(Run *run, const HostConfig *host, const StrList *asked)
{
    const char *chosen = NULL;
    FOR_EACH (personality, &host->personalities)
        if (str_list_has(asked, *personality))
            chosen = str_c(run, *personality);
    return chosen;
}

/* NULL if the request is for this host. */
static const char *why_not_ours(Run *run, const HostConfig *host, const Addressing *addressing)
{
    if (addressing->host_uuids.count) {
        if (!host->uuid)
            return "the request names hosts by uuid, and this host has none: set host.uuid in agent.conf";
        FOR_EACH (uuid, &addressing->host_uuids)
            if (str_equal_fold(*uuid, str_from(host->uuid)))
                return NULL;
        return text_format(run, "this host's uuid, %s, is not in the request's host_uuids", host->uuid);
    }
    if (!addressing->names_personalities || targeting_personality(run, host, &addressing->personalities))
        return NULL;
    if (host->personalities.count == 0)
        return "the request names personalities, and this host has none: set host.personalities in "
               "agent.conf";
    return text_format(run, "this host is %.*s, which is not in the request's personalities",
                       STR_ARG(str_join(run, &host->personalities, STR(" and "))));
}

/* The links of a path that does not exist yet are not resolved, so neither need the root's be. */
static bool is_under(Run *run, const char *path, const char *root)
{
    return root && (path_is_within(str_from(path), str_from(path_absolute(run, root))) ||
                    path_is_within(str_from(path), path_normalize(run, str_from(root))));
}

static int check_roots(Run *run, const PathsConfig *paths, const char *folder, const char *puppet_path)
{
    bool allowed = is_under(run, folder, paths->hieradata);
    FOR_EACH (root, &paths->request_roots)
        allowed |= is_under(run, folder, *root);
    if (!allowed)
        return error_set(run, NO_POS,
                         "the puppet_path '%s' is not under any of paths.request_roots in agent.conf",
                         puppet_path);
    return 0;
}

/* To use other data than was asked for, and call that a success, would be false. So it is refused. */
static int find_hieradata(Run *run, const PathsConfig *paths, const char *puppet_path, unsigned flags,
                          const char **ret_folder)
{
    const char *folder = path_absolute(run, path_join(run, puppet_path, "hieradata"));
    TRY(check_roots(run, paths, folder, puppet_path));
    if (!io_is_directory(folder) &&
        !((flags & TARGETING_AWAITS_MOUNTS) && mount_point_suspected(run, folder)))
        return error_set(run, NO_POS, "the puppet_path '%s' has no folder 'hieradata'", puppet_path);
    *ret_folder = folder;
    return 0;
}

int targeting_recheck_data(Run *run, const Config *config, const Request *request)
{
    const char *folder = request->site.hieradata, *real = folder ? path_absolute(run, folder) : NULL;
    if (!folder || strcmp(real, folder) == 0)
        return 0;
    return check_roots(run, &config->paths, real, str_c(run, path_parent(str_from(folder))));
}

int targeting_make_entry(Run *run, const Config *config, const json_t *args, unsigned flags,
                         QueueEntry *ret_entry)
{
    QueueEntry entry = {0};
    Addressing addressing;
    TRY(protocol_read_apply(run, args, &entry.request, &addressing));
    Str dict = json_to_str(run, json_object_get(args, "config_dict"), JSON_COMPACT | JSON_SORT_KEYS);
    if (dict.len > REQUEST_SIZE_MAX)
        return error_set(run, NO_POS, "'config_dict' is larger than the limit of %zu KiB",
                         REQUEST_SIZE_MAX / KIB);

    entry.config_dict = dict.ptr;
    entry.request.config_uuid = str_c(run, str_from(entry.request.config_uuid));
    entry.request.site.personality = targeting_personality(run, &config->host, &addressing.personalities);
    entry.reason = flags & TARGETING_CHOSEN ? NULL : why_not_ours(run, &config->host, &addressing);
    if (entry.reason)
        entry.state = REQUEST_IGNORED;
    else if (addressing.puppet_path)
        TRY(find_hieradata(run, &config->paths, addressing.puppet_path, flags,
                           &entry.request.site.hieradata));
    *ret_entry = entry;
    return 0;
}
