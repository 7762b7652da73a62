#include "apply/missing_data.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "facts/facts.h"
#include "hiera/hiera.h"
#include "state/cells.h"
#include "sys/inputs.h"
#include "sys/mount_points.h"

#include <fcntl.h>

/* A name in the state. */
#define FOLDERS_WITH_DATA "data.folders"
#define DEPTH_MAX 8
#define REMEDY "if it is meant to set nothing, put an empty global.yaml in it"
#define NOT_MOUNTED "the data folder '%s' lies under '%s', which is in /etc/fstab and is not mounted"

static bool is_data_file(Str name)
{
    static const char *const endings[] = {".yaml", ".yml", ".json", ".eyaml"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (str_ends_with(name, str_from(endings[i])))
            return !str_is(name, HIERA_CONFIG_NAME);
    return false;
}

static bool holds_data(Run *run, const char *folder, int depth)
{
    StrList names = {0};
    if (io_list_directory(run, AT_FDCWD, folder, &names) < 0)
        error_take(run);
    FOR_EACH (name, &names)
        if (is_data_file(*name))
            return true;
    FOR_EACH (name, &names) {
        const char *inside = path_join(run, folder, name->ptr);
        if (depth < DEPTH_MAX && io_is_directory(inside) && holds_data(run, inside, depth + 1))
            return true;
    }
    return false;
}

/* A level may name its files in any way. */
static int is_read_from(Run *run, const Site *site, const char *folder)
{
    HieraFileList files;
    TRY(hiera_files(run, site->hiera, facts_top_scope(site->facts), &files));
    FOR_EACH (file, &files)
        if (str_is(str_from((*file)->data_directory), folder))
            return 1;
    return 0;
}

static int remember(Run *run, State *state, StrList known, const StrList *folders)
{
    size_t count = known.count;
    FOR_EACH (folder, folders)
        if (!str_list_has(&known, *folder))
            vec_push(run, &known, *folder);
    if (known.count == count)
        return 0;
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_LAZY, &transaction));
    TRY(state_set(run, state, FOLDERS_WITH_DATA, cells_join(run, &known).ptr));
    return state_commit(run, &transaction);
}

static int refuse_emptied(Run *run, Str name)
{
    return error_set(
        run, NO_POS,
        "the data folder '%s' had data in an earlier run, and has none now: is it mounted? Or, " REMEDY,
        name.ptr);
}

/* A level's own folder, such as nodes/, may have been removed on purpose. One that is there and empty is a
 * mount point. */
static int check_subfolders(Run *run, const Site *site, const StrList *known, StrList *filled)
{
    TextList folders = hiera_level_folders(run, site->hiera);
    FOR_EACH (folder, &folders) {
        Str name = str_from(inputs_site_name(run, *folder));
        StrList entries = {0};
        if (str_list_has(filled, name) || !io_is_directory(*folder))
            continue;
        TRY(io_list_directory(run, AT_FDCWD, *folder, &entries));
        if (entries.count == 0 && str_list_has(known, name))
            return refuse_emptied(run, name);
        if (holds_data(run, *folder, 0))
            vec_push(run, filled, name);
    }
    return 0;
}

static int read_known(Run *run, State *state, StrList *ret_known)
{
    const char *stored = NULL;
    if (state)
        TRY(state_get(run, state, FOLDERS_WITH_DATA, &stored));
    *ret_known = cells_split(run, str_from(stored));
    return 0;
}

int missing_data_check_mounted(Run *run, const Request *request, const Site *site)
{
    const char *folder =
        site->options.hieradata && !site->folder ? inputs_site_name(run, site->options.hieradata) : NULL;
    const char *point = folder ? mount_point_unmounted(run, folder) : NULL;
    if (!point)
        return 0;
    if (request_is_binding(request))
        return error_set(run, NO_POS, NOT_MOUNTED, folder, point);
    log_warning(run, NOT_MOUNTED, folder, point);
    return 1;
}

int missing_data_check(Run *run, State *state, const Request *request, const Site *site,
                       const char **ret_empty_folder)
{
    /* A site is known by its digest, and may be meant to have no data. */
    if (site->folder) {
        *ret_empty_folder = NULL;
        return 0;
    }
    StrList known, filled = {0};
    TRY(read_known(run, state, &known));
    TextList folders = hiera_data_folders(run, site->hiera);
    FOR_EACH (folder, &folders) {
        Str name = str_from(inputs_site_name(run, *folder));
        int has_data = holds_data(run, *folder, 0) ? 1 : is_read_from(run, site, *folder);
        TRY(has_data);
        if (has_data)
            vec_push(run, &filled, name);
        else if (str_list_has(&known, name))
            return refuse_emptied(run, name);
    }

    /* Puppet's own default is a hiera.yaml with no data. */
    bool is_named = site->options.hieradata || request->site.hiera_config;
    *ret_empty_folder =
        filled.count == 0 && folders.count > 0 && is_named ? inputs_site_name(run, folders.items[0]) : NULL;
    TRY(check_subfolders(run, site, &known, &filled));
    if (!state || request->dry_run || request->site.hieradata || request->site.hiera_config ||
        site_options_name_puppets_site(&request->site))
        return 0;
    /* Its hiera.yaml would go with it, and it would then be a level's folder itself. */
    if (filled.count && site->options.hieradata)
        vec_push(run, &filled, str_from(inputs_site_name(run, site->options.hieradata)));
    return remember(run, state, known, &filled);
}

int missing_data_judge(Run *run, const Request *request, const Site *site, const char *empty_folder,
                       bool has_failed)
{
    if (!has_failed && !hiera_was_asked(site->hiera))
        return 0;
    /* This takes the place of a failure, which it may have caused, and keeps the fallback from running
     * too. */
    if (request_is_binding(request))
        return error_set(run, NO_POS, "the data folder '%s' has no data file: is it mounted? Or, " REMEDY,
                         empty_folder);
    if (request->classes.count)
        log_warning(run, "the data folder '%s' has no data file, so the classes get their defaults",
                    empty_folder);
    return 1;
}
