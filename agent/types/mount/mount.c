#include "base/io.h"
#include "base/path.h"
#include "types/command.h"
#include "types/mount/fstab.h"
#include "types/params.h"
#include "types/text_edit.h"

#include <string.h>

static const ParamSpec mount_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "The mount point, which must exist before it is mounted."},
    {"ensure", PARAM_ENUM, .choices = "mounted|unmounted|present|defined|absent",
     .help =
         "`mounted` and `unmounted` have it in fstab and in that state. `present` (or `defined`) only has it "
         "in fstab. `absent` unmounts it and takes it out. If unset, only an existing entry is changed."},
    {"device", PARAM_STRING, .help = "What to mount: a device, `UUID=...`, `server:/path`."},
    {"dump", PARAM_ENUM, .choices = "0|1", .help = "Whether dump(8) saves it; 0 by default."},
    {"fstype", PARAM_STRING, .help = "The type of file system."},
    {"options", PARAM_STRING, .help = "Mount options, joined by commas; `defaults` for a new entry."},
    {"pass", PARAM_INTEGER, .help = "The pass in which fsck checks it; 0, for never, by default."},
    {"provider", PARAM_STRING, .help = "`parsed`, the only one."},
    {"remounts", PARAM_BOOLEAN,
     .help =
         "Whether `mount -o remount` works for it. True by default; if false, it is unmounted and mounted."},
    {"target", PARAM_PATH, .help = "The table to edit; `/etc/fstab` by default."},
    {"atboot", PARAM_BOOLEAN, .help = NO_EFFECT " Put `noauto` in `options` instead."},
    {"blockdevice", PARAM_STRING, .help = NO_EFFECT},
};

static const char *const field_names[FSTAB_FIELDS] = {"device", "name", "fstype", "options", "dump", "pass"};

typedef struct Mount {
    Str name;
    TextEdit *table;
    bool listed, mounted;
    bool must_mount, must_unmount;
    bool is_swap;
} Mount;

static int mount_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    TRY(argument_check_name(run, resource, ""));
    TRY(provider_check(run, resource, "parsed"));
    static const char *const words[] = {"device", "fstype", "options"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        TRY(argument_check(run, resource, words[i], i == 0 ? "" : " \t"));
        if (param_is_set(resource, words[i]) && !param_str(run, resource, words[i]).len)
            return error_set(run, param_pos(resource, words[i]), "'%s' cannot be empty", words[i]);
    }
    return 0;
}

static Str name_of(Run *run, const Resource *resource)
{
    return fstab_canonical_name(run, param_str(run, resource, "name"));
}

/* It comes after the mounts above it, and before the files below it. */
static int mount_relate(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    Str name = name_of(run, resource);
    for (Str above = name; path_is_absolute(above) && above.len > 1;) {
        above = path_parent(above);
        relate_to(run, host, relations, RELATION_REQUIRE, "mount", above);
    }
    FOR_EACH (other, &host->catalog->resources) {
        if (!str_is((*other)->type, "File") || name.len <= 1)
            continue;
        Str path = fstab_canonical_name(run, param_str(run, *other, "path"));
        if (path.len > name.len && path_is_within(path, name))
            vec_push(run, relations, (Relation){RELATION_BEFORE, *other});
    }
    return 0;
}

static int list_names(Run *run, const char *path, StrList *names)
{
    FstabEntryList entries;
    TRY(fstab_read(run, path, &entries));
    FOR_EACH (entry, &entries)
        vec_push(run, names, entry->fields[FSTAB_NAME]);
    return 0;
}

/* The kernel lists a mount point with its links resolved. Resolving can hang on a dead server, so it is only
 * done for a name that is not listed as it is. */
static int is_mounted(Run *run, Str name)
{
    StrList names = {0};
    TRY(list_names(run, FSTAB_KERNEL_PATH, &names));
    return str_list_has(&names, name) ||
           (path_is_absolute(name) && str_list_has(&names, str_from(path_absolute(run, str_c(run, name)))));
}

/* Swap areas share a name such as "none", so their device tells them apart. */
static bool is_its_entry(Run *run, const Resource *resource, Str name, const FstabEntry *entry)
{
    return str_equal(entry->fields[FSTAB_NAME], name) &&
           (path_is_absolute(name) || !param_is_set(resource, "device") ||
            str_equal(entry->fields[FSTAB_DEVICE], param_str(run, resource, "device")));
}

static FstabEntry wanted_entry(Run *run, const Resource *resource, FstabEntry entry)
{
    entry.fields[FSTAB_DUMP] = entry.fields[FSTAB_PASS] = STR("0");
    for (size_t field = 0; field < FSTAB_FIELDS; field++)
        if (field != FSTAB_NAME && param_is_set(resource, field_names[field]))
            entry.fields[field] = param_str(run, resource, field_names[field]);
    return entry;
}

static bool manages_entry(const Resource *resource)
{
    for (size_t field = 0; field < FSTAB_FIELDS; field++)
        if (field != FSTAB_NAME && param_is_set(resource, field_names[field]))
            return true;
    return param_is_set(resource, "ensure");
}

static void plan_entry(Run *run, Step *step, Mount *mount, LineEditor *editor, Line line,
                       const FstabEntry *entry)
{
    FstabEntry wanted = manages_entry(step->resource) ? wanted_entry(run, step->resource, *entry) : *entry;
    size_t changes_before = step->changes.count;
    for (size_t field = 0; field < FSTAB_FIELDS; field++)
        if (!str_equal(entry->fields[field], wanted.fields[field]))
            step_plan_change(run, step, field_names[field], entry->fields[field], wanted.fields[field]);

    Str text = step->changes.count == changes_before ? line.text : fstab_format(run, &wanted);
    lines_replace(editor, line, text);
    text_edit_claim_line(run, step, mount->table, text);
    mount->is_swap = str_is(wanted.fields[FSTAB_TYPE], "swap");
}

static int plan_new_entry(Run *run, Step *step, Mount *mount, LineEditor *editor)
{
    FstabEntry entry = wanted_entry(
        run, step->resource, (FstabEntry){{[FSTAB_NAME] = mount->name, [FSTAB_OPTIONS] = STR("defaults")}});
    if (!entry.fields[FSTAB_DEVICE].len || !entry.fields[FSTAB_TYPE].len)
        return error_set(run, NO_POS, "a new entry needs both 'device' and 'fstype'");
    Str text = fstab_format(run, &entry);
    lines_add(editor, text);
    text_edit_claim_line(run, step, mount->table, text);
    return 0;
}

static void plan_state(Run *run, Step *step, Mount *mount)
{
    Str ensure = param_str(run, step->resource, "ensure");
    bool absent = str_is(ensure, "absent");
    mount->must_mount = !mount->mounted && str_is(ensure, "mounted");
    mount->must_unmount = mount->mounted && (absent || str_is(ensure, "unmounted"));
    if (!ensure.len || (!mount->must_mount && !mount->must_unmount && mount->listed != absent))
        return;
    /* Puppet's word for one that is mounted and not listed is "ghost". */
    static const char *const states[2][2] = {{"absent", "ghost"}, {"unmounted", "mounted"}};
    Str state = str_from(states[mount->listed][mount->mounted]);
    if (!mount->listed && !mount->mounted)
        vec_push(run, &step->changes,
                 (Change){.property = "ensure",
                          .kind = CHANGE_DEFINE,
                          .before = change_value(run, state),
                          .after = change_value(run, ensure)});
    else
        step_plan_change(run, step, "ensure", state, ensure);
}

static int mount_plan(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    Mount *mount = step->plan = NEW(run, Mount);
    mount->name = name_of(run, resource);
    int mounted = is_mounted(run, mount->name);
    TRY(mounted);
    mount->mounted = mounted;
    TRY(text_edit_read(run, step, param_text(run, resource, "target", FSTAB_PATH), &mount->table));

    bool absent = param_is(run, resource, "ensure", "absent");
    LineEditor editor = lines_edit(run, mount->table->before);
    for (Line line; lines_next(&editor.rest, &line);) {
        FstabEntry entry;
        bool is_its = fstab_parse(run, line.text, &entry) && is_its_entry(run, resource, mount->name, &entry);
        mount->listed |= is_its;
        if (!is_its)
            lines_keep(&editor, line);
        else if (!absent)
            plan_entry(run, step, mount, &editor, line, &entry);
    }
    if (!mount->listed && !absent && param_is_set(resource, "ensure"))
        TRY(plan_new_entry(run, step, mount, &editor));
    plan_state(run, step, mount);
    text_edit_plan(run, step, mount->table, lines_finish(&editor));
    return 0;
}

static int run_mount(Run *run, const Step *step, const Mount *mount, bool again)
{
    const char *table = param_text(run, step->resource, "target", FSTAB_PATH);
    TextList argv = again ? ARGV(run, "mount", "-o", "remount") : ARGV(run, "mount");
    if (strcmp(table, FSTAB_PATH) != 0) {
        vec_push(run, &argv, "--fstab");
        vec_push(run, &argv, table);
    }
    vec_push(run, &argv, str_c(run, mount->name));
    return step_run_tool(run, step, argv, NULL);
}

static int unmount(Run *run, const Step *step, const Mount *mount)
{
    return step_run_tool(run, step, ARGV(run, "umount", str_c(run, mount->name)), NULL);
}

static int mount_apply(Run *run, Step *step)
{
    Mount *mount = step->plan;
    if (mount->must_unmount)
        TRY(unmount(run, step, mount));
    TRY(text_edit_apply(run, step, mount->table));
    if (mount->must_mount)
        TRY(run_mount(run, step, mount, false));
    mount->mounted = mount->must_mount || (mount->mounted && !mount->must_unmount);
    return 0;
}

/* Puppet remounts after any change, even a first mount, and a bind mount takes some options only so. */
static int mount_refresh(Run *run, Step *step)
{
    const Mount *mount = step->plan;
    if (!mount->mounted || mount->is_swap)
        return step->changes.count ? 0 : refresh_was_needless(step);
    if (step->noop)
        return 1;
    bool remounts = param_boolean(step->resource, "remounts", true);
    if (!remounts)
        TRY(unmount(run, step, mount));
    return run_mount(run, step, mount, remounts) < 0 ? -1 : 1;
}

/* Only what fstab lists: purging must not unmount /proc. */
static int mount_list(Run *run, UNUSED Host *host, UNUSED const ResourceType *type, StrList *ret_titles)
{
    StrList names = {0};
    if (io_exists(FSTAB_PATH))
        TRY(list_names(run, FSTAB_PATH, &names));
    *ret_titles = (StrList){0};
    FOR_EACH (name, &names)
        if (!str_list_has(ret_titles, *name))
            vec_push(run, ret_titles, *name);
    return 0;
}

static const ResourceType mount_type = {
    .schema = {.name = "mount",
               .help =
                   "Manages an entry in fstab, and whether it is mounted. A change or a refresh remounts it.",
               .params = mount_params,
               .n_params = COUNT_OF(mount_params),
               .canonical_name = fstab_canonical_name},
    .refreshes_itself = true,
    .validate = mount_validate,
    .relate = mount_relate,
    .plan = mount_plan,
    .apply = mount_apply,
    .refresh = mount_refresh,
    .list = mount_list,
};
REGISTER(types, mount_type);
