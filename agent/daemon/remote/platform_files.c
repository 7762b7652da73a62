/* Runtime manifests and the boot's write the same uuid to .config_applied, reboot bit and all. So that file
 * cannot say whether the host has rebooted. These do, and the first that the host has decides:
 *
 * - .config_applied_reboot, which only the boot's manifest writes, names the uuid.
 * - That manifest ends by making a flag in /run for each subfunction, whose twin beside platform.conf
 * outlives the boot. Where there is a twin, the flag must be there, and .config_applied no newer than it.
 * - The uuid was in the file during an earlier boot. */
#include "daemon/remote/platform_files.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "request/names.h"
#include "state/requests/owed_classes.h"
#include "wire/sysinv.h"

#include <string.h>
#include <sys/stat.h>

#define APPLIED_FILE ".config_applied"
#define BOOTED_FILE ".config_applied_reboot"
#define FILE_SIZE_MAX (4 * KIB)
/* A name in the state, whose value is "UUID BOOT_ID". */
#define FIRST_SEEN "sysinv.awaits_boot"

static const char *const subfunctions[] = {"controller", "worker", "storage"};

const char *platform_file(Run *run, const Config *config, const char *name)
{
    return path_join(run, str_c(run, path_parent(str_from(config->paths.platform_conf))), name);
}

static const char *read_uuid(Run *run, const char *path)
{
    Str text = {0}, line = {0}, key, uuid;
    if (io_read_file_if_exists(run, path, FILE_SIZE_MAX, &text) < 0)
        log_warning(run, "%s", error_message(run, error_take(run)).ptr);
    text = str_trim(text);
    str_next_line(&text, &line);
    str_cut(str_trim(line), STR("="), &key, &uuid);
    return str_is(key, "CONFIG_UUID") && name_is_identifier(uuid) ? str_c(run, uuid) : NULL;
}

const char *platform_marked_boot(Run *run, const Config *config)
{
    return read_uuid(run, platform_file(run, config, BOOTED_FILE));
}

static bool is_no_newer(const char *path, const char *other_path)
{
    struct stat one, other;
    if (stat(path, &one) < 0 || stat(other_path, &other) < 0)
        return false;
    return one.st_mtim.tv_sec == other.st_mtim.tv_sec ? one.st_mtim.tv_nsec <= other.st_mtim.tv_nsec
                                                      : one.st_mtim.tv_sec < other.st_mtim.tv_sec;
}

/* APPLIED_NOTHING if the host has no such flags. */
static AppliedKind judge_by_flags(Run *run, const Config *config, const char *applied_path)
{
    AppliedKind kind = APPLIED_NOTHING;
    for (size_t i = 0; i < COUNT_OF(subfunctions); i++) {
        const char *twin = text_format(run, ".initial_%s_config_complete", subfunctions[i]);
        if (!io_exists(platform_file(run, config, twin)))
            continue;
        if (!is_no_newer(applied_path, text_format(run, "/run/.%s_config_complete", subfunctions[i])))
            return APPLIED_BEFORE_BOOT;
        kind = APPLIED_BY_BOOT;
    }
    return kind;
}

static int judge_by_boot_id(Run *run, State *state, AppliedConfig *applied)
{
    const char *boot_id, *first_seen;
    TRY(owed_boot_id(run, &boot_id));
    TRY(state_get(run, state, FIRST_SEEN, &first_seen));
    Str seen_uuid, seen_boot;
    str_cut(str_from(first_seen), STR(" "), &seen_uuid, &seen_boot);
    bool is_known = str_is(seen_uuid, applied->uuid);
    applied->kind = is_known && !str_is(seen_boot, boot_id) ? APPLIED_BY_BOOT : APPLIED_BEFORE_BOOT;
    return is_known ? 0
                    : state_set(run, state, FIRST_SEEN, text_format(run, "%s %s", applied->uuid, boot_id));
}

int platform_applied_config(Run *run, State *state, AppliedConfig *ret_applied)
{
    const Config *config = state_config(state);
    const char *path = platform_file(run, config, APPLIED_FILE);
    AppliedConfig applied = {.uuid = read_uuid(run, path)};
    if (!applied.uuid)
        applied.kind = APPLIED_NOTHING;
    else if (!sysinv_uuid_asks_for_reboot(applied.uuid))
        applied.kind = APPLIED_PLAIN;
    else if (str_is(str_from(platform_marked_boot(run, config)), applied.uuid))
        applied.kind = APPLIED_BY_BOOT_AND_MARKED;
    else if ((applied.kind = judge_by_flags(run, config, path)) == APPLIED_NOTHING)
        TRY(judge_by_boot_id(run, state, &applied));
    *ret_applied = applied;
    return 0;
}
