/* The `mount` type: its attributes, and how the table and the kernel differ from them. */
#include "types/mount/mount.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "sys/draft/index.h"
#include "types/command.h"
#include "types/mount/identity.h"
#include "types/mount/known_mounts.h"
#include "types/params.h"

#define FILES_BELOW STR("files below mounts")

static const ParamSpec mount_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "The mount point, which must exist before it is mounted."},
    {"ensure", PARAM_ENUM, .choices = "mounted|unmounted|present|defined|absent",
     .help =
         "`mounted` and `unmounted` have it in fstab and in that state. `present` (or `defined`) only has it "
         "in fstab. `absent` unmounts it and takes it out. If unset, only an existing entry is changed."},
    {"device", PARAM_STRING,
     .help = "What to mount: a device, `UUID=...`, `server:/path`. Here, in `name` and in `options`, `\\040` "
             "is a blank, as in fstab."},
    {"dump", PARAM_ENUM, .choices = "0|1", .help = "Whether dump(8) saves it; 0 by default."},
    {"fstype", PARAM_STRING, .help = "The type of file system."},
    {"options", PARAM_STRING, .help = "Mount options, joined by commas; `defaults` for a new entry."},
    {"pass", PARAM_INTEGER, .help = "The pass in which fsck checks it; 0, for never, by default."},
    {"provider", PARAM_STRING, .help = "`parsed`, the only one."},
    {"remounts", PARAM_BOOLEAN,
     .help =
         "Whether `mount -o remount` works for it. True by default; if false, it is unmounted and mounted."},
    {"target", PARAM_PATH, .help = "The table to edit; `/etc/fstab` by default."},
    {"atboot", PARAM_BOOLEAN, PARAM_IGNORED, .help = IGNORED_HELP},
    IGNORED_PARAM("blockdevice"),
};

static const char *const field_names[FSTAB_FIELDS] = {"device", "name", "fstype", "options", "dump", "pass"};

bool mount_follows_puppet(const Step *step)
{
    return step->host->starlingx && step->host->mismatch_warns;
}

const char *mount_table_path(Run *run, const Step *step)
{
    return param_text(run, step->resource, "target", FSTAB_PATH);
}

static Str field_of(Run *run, const Resource *resource, FstabField field)
{
    return fstab_unescape(run, param_str(run, resource, field_names[field]));
}

/* A blank is a slip, as in "defaults, noatime", unless it is in a path or between quotes. */
static int validate_blanks(Run *run, const Resource *resource)
{
    StrList options = options_split(run, param_str(run, resource, "options"));
    FOR_EACH (option, &options) {
        Str name, value;
        str_cut(*option, STR("="), &name, &value);
        Str checked = path_is_absolute(value) || str_starts_with(value, STR("\"")) ? name : *option;
        if (str_contains(checked, STR(" ")) || str_contains(checked, STR("\t")))
            return error_set(run, param_pos(resource, "options"),
                             "'options' cannot hold white space, other than in a path or between quotes");
    }
    return 0;
}

static int mount_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    TRY(argument_check_name(run, resource, ""));
    TRY(provider_check(run, resource, "parsed"));
    for (FstabField field = FSTAB_DEVICE; field <= FSTAB_OPTIONS; field++) {
        const char *name = field_names[field];
        Str text = field_of(run, resource, field);
        TRY(argument_check(run, resource, name, field == FSTAB_TYPE ? " \t" : ""));
        if (param_is_set(resource, name) && !text.len)
            return error_set(run, param_pos(resource, name), "'%s' cannot be empty", name);
        if (str_has_nul(text) || (field == FSTAB_NAME && str_starts_with(text, STR("-"))))
            return error_set(run, param_pos(resource, name), "'%s' cannot have an escape for %s", name,
                             str_has_nul(text) ? "a NUL byte" : "a leading '-'");
    }
    return validate_blanks(run, resource);
}

static Str name_of(Run *run, const Resource *resource)
{
    return fstab_canonical_name(run, param_str(run, resource, "name"));
}

typedef struct FilesBelow {
    size_t resources_read;
    Map by_folder; /* To a ResourceList. */
} FilesBelow;

/* The catalog's files at any depth below a folder other than the root. */
static ResourceList files_below(Run *run, Host *host, Str folder)
{
    FilesBelow *files = map_get(&host->caches, FILES_BELOW);
    if (!files)
        map_set(run, &host->caches, FILES_BELOW, files = NEW(run, FilesBelow));
    while (files->resources_read < host->catalog->resources.count) {
        Resource *file = host->catalog->resources.items[files->resources_read++];
        Str above = str_is(file->type, "File") ? path_normalize(run, param_str(run, file, "path")) : STR("");
        while (path_is_absolute(above) && (above = path_parent(above)).len > 1) {
            ResourceList *list = map_get(&files->by_folder, above);
            if (!list)
                map_set(run, &files->by_folder, above, list = NEW(run, ResourceList));
            vec_push(run, list, file);
        }
    }
    const ResourceList *list = map_get(&files->by_folder, folder);
    return list ? *list : (ResourceList){0};
}

/* It comes after the mounts above it, and before the files below it. */
static int mount_relate(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    Str name = name_of(run, resource);
    for (Str above = name; path_is_absolute(above) && above.len > 1;) {
        above = path_parent(above);
        relate_to(run, host, relations, RELATION_REQUIRE, "mount", above);
    }
    ResourceList files = files_below(run, host, name);
    FOR_EACH (file, &files)
        vec_push(run, relations, (Relation){RELATION_BEFORE, *file});
    return 0;
}

/* Swap areas share a name such as "none", so their device tells them apart. */
static bool is_its_entry(Run *run, const Resource *resource, Str name, const FstabEntry *entry)
{
    if (path_is_absolute(name))
        return str_equal(path_normalize(run, entry->fields[FSTAB_NAME]), name);
    return str_equal(entry->fields[FSTAB_NAME], name) &&
           (!param_is_set(resource, "device") ||
            str_equal(entry->fields[FSTAB_DEVICE], field_of(run, resource, FSTAB_DEVICE)));
}

static const FstabEntry *keep_entry(Run *run, FstabEntry entry)
{
    FstabEntry *kept = NEW(run, FstabEntry);
    *kept = entry;
    return kept;
}

static FstabEntry wanted_entry(Run *run, const Resource *resource, FstabEntry entry)
{
    entry.fields[FSTAB_DUMP] = entry.fields[FSTAB_PASS] = STR("0");
    for (size_t field = 0; field < FSTAB_FIELDS; field++)
        if (field != FSTAB_NAME && param_is_set(resource, field_names[field]))
            entry.fields[field] = field_of(run, resource, field);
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
    mount->entry = mount->entry ?: keep_entry(run, wanted);
}

static int plan_new_entry(Run *run, Step *step, Mount *mount, LineEditor *editor)
{
    FstabEntry entry = wanted_entry(
        run, step->resource, (FstabEntry){{[FSTAB_NAME] = mount->name, [FSTAB_OPTIONS] = STR("defaults")}});
    if (!entry.fields[FSTAB_DEVICE].len || !entry.fields[FSTAB_TYPE].len)
        return error_set(run, NO_POS, "a new entry needs both 'device' and 'fstype'");
    Str text = fstab_format(run, &entry);
    lines_add(editor, text);
    mount->entry = keep_entry(run, entry);
    text_edit_claim_line(run, step, mount->table, text);
    return 0;
}

static void plan_state(Run *run, Step *step, Mount *mount)
{
    Str ensure = param_str(run, step->resource, "ensure");
    bool absent = str_is(ensure, "absent"), is_listed = mount->former;
    mount->must_mount = !mount->is_mounted && str_is(ensure, "mounted");
    mount->must_unmount = mount->is_mounted && (absent || str_is(ensure, "unmounted"));
    if (!ensure.len || (!mount->must_mount && !mount->must_unmount && is_listed != absent))
        return;
    /* Puppet's word for one that is mounted and not listed is "ghost". */
    static const char *const states[2][2] = {{"absent", "ghost"}, {"unmounted", "mounted"}};
    Str state = str_from(states[is_listed][mount->is_mounted]);
    if (!is_listed && !mount->is_mounted)
        vec_push(run, &step->changes,
                 (Change){.property = "ensure",
                          .kind = CHANGE_DEFINE,
                          .before = change_value(run, state),
                          .after = change_value(run, ensure)});
    else
        step_plan_change(run, step, "ensure", state, ensure);
}

static void add_name(Run *run, Str line, StrList *names)
{
    FstabEntry entry;
    if (!fstab_parse(run, line, &entry))
        return;
    Str name = entry.fields[FSTAB_NAME];
    vec_push(run, names, path_is_absolute(name) ? path_normalize(run, name) : name);
}

static const Excerpt *pick_entries(Run *run, const Step *step, Draft *draft)
{
    static const LineKeys names = {.name = "mount points", .of_line = add_name};
    return index_excerpt(run, draft, &names, ((const Mount *)step->plan)->name, "#");
}

static int plan_table(Run *run, Step *step, TextEdit *table)
{
    const Resource *resource = step->resource;
    Mount *mount = step->plan;
    mount->table = table;
    mount->former = mount->entry = NULL;
    bool absent = param_is(run, resource, "ensure", "absent");
    LineEditor editor = lines_edit(run, mount->table->before);
    for (Line line; lines_next(&editor.rest, &line);) {
        FstabEntry entry;
        if (!fstab_parse(run, line.text, &entry) || !is_its_entry(run, resource, mount->name, &entry)) {
            lines_keep(&editor, line);
            continue;
        }
        mount->former = mount->former ?: keep_entry(run, entry);
        if (!absent)
            plan_entry(run, step, mount, &editor, line, &entry);
    }
    if (!mount->former && !absent && param_is_set(resource, "ensure"))
        TRY(plan_new_entry(run, step, mount, &editor));
    plan_state(run, step, mount);
    text_edit_plan(run, step, mount->table, lines_finish(&editor));
    return 0;
}

static void plan_live_change(Run *run, Step *step, const char *property, const char *attribute, Str from,
                             Str to)
{
    vec_push(run, &step->changes,
             (Change){.property = property,
                      .kind = CHANGE_UPDATE,
                      .before = param_change_value(run, step->resource, attribute, from),
                      .after = param_change_value(run, step->resource, attribute, to)});
}

static void plan_replacement(Run *run, Step *step, Mount *mount, const LiveMount *live)
{
    const Str *fields = mount->entry->fields;
    Str source = live_source_text(run, live);
    Str type = entry_is_bind(run, mount->entry) ? STR("bind") : fields[FSTAB_TYPE];
    plan_live_change(run, step, "mounted_from", "device",
                     str_format(run, "%.*s (%.*s)", STR_ARG(source), STR_ARG(live->type)),
                     str_format(run, "%.*s (%.*s)", STR_ARG(fields[FSTAB_DEVICE]), STR_ARG(type)));
    mount->must_replace = true;
}

/* The refresh that follows any change sets them. */
static void plan_flags(Run *run, Step *step, const MountTable *table, const LiveMount *live)
{
    const Mount *mount = step->plan, *first = step->taken ? step->taken->plan : mount;
    FlagWish wish = remount_wish(run, table, live, mount->entry, first->former);
    unsigned flags = live_flags(run, live), wrong = (wish.on & ~flags) | (wish.off & flags);
    if (!wrong)
        return;
    unsigned told = wrong & FLAGS_ATIME_MODE ? wrong & ~(unsigned)FLAGS_ATIME_MODE : wrong;
    unsigned mode = wrong & FLAGS_ATIME_MODE ? flags & FLAGS_ATIME_MODE : 0;
    StrList from = flags_words(run, (FlagWish){.on = (flags & told) | mode, .off = ~flags & told});
    StrList to = flags_words(run, (FlagWish){.on = wish.on & wrong, .off = wish.off & wrong});
    plan_live_change(run, step, "mounted_with", "options", str_join(run, &from, STR(",")),
                     str_join(run, &to, STR(",")));
}

/* Compares what is mounted with the entry. */
static int plan_live(Run *run, Step *step, const MountTable *table, const LiveMount *live)
{
    Mount *mount = step->plan;
    int matches = identity_matches(run, step, table, live, mount->entry, mount->former);
    TRY(matches);
    mount->is_other = !matches;

    bool is_wanted = param_is(run, step->resource, "ensure", "mounted");
    bool was_remounted = step->taken && ((const Mount *)step->taken->plan)->was_remounted;
    if (mount_follows_puppet(step) && !step->taken) {
        if (is_wanted && !matches && step->changes.count == 0)
            log_warning(run, "%s: what is mounted is not what %s lists", step->path,
                        mount->table->given_path);
    } else if (!matches) {
        if (is_wanted)
            plan_replacement(run, step, mount, live);
    } else if ((is_wanted || was_remounted) && param_is_set(step->resource, "options") && !live->is_replica &&
               !str_is(live->type, "autofs")) {
        plan_flags(run, step, table, live);
    }
    return 0;
}

/* Nothing is mounted at its point, or is to be, and no program has to read the table before the next step. */
static bool mount_only_stages(Run *run, const Step *step)
{
    if (param_is(run, step->resource, "ensure", "mounted") || mount_tells_systemd(run, step))
        return false;
    const KnownMounts *known;
    if (known_mounts_read(run, step->host, &known) == 0)
        return !known_mounts_top(run, known, name_of(run, step->resource));
    error_take(run);
    return false;
}

static int mount_plan(Run *run, Step *step)
{
    static const TextEditor editor = {.pick = pick_entries, .plan = plan_table, .keeps_to_basis = true};
    Mount *mount = step->plan = NEW(run, Mount);
    mount->name = name_of(run, step->resource);
    TextEdit *taken = step->taken ? ((const Mount *)step->taken->plan)->table : NULL;
    if (taken)
        text_edit_drop_texts(taken);
    const KnownMounts *known;
    TRY(known_mounts_read(run, step->host, &known));
    const LiveMount *live = known_mounts_top(run, known, mount->name);
    mount->is_mounted = live;
    /* Another program has only just mounted it. */
    if (live && step->only_stages) {
        step->only_stages = false;
        TRY(writer_commit(run, step->host->writer));
    }
    TRY(text_edit_make(run, step, mount_table_path(run, step), &editor, taken, &mount->table));
    if (mount->must_mount && str_is(mount->entry->fields[FSTAB_TYPE], "swap"))
        return error_set(run, param_pos(step->resource, "ensure"),
                         "a swap area cannot be mounted; list it with ensure => present, and run swapon");
    return live && mount->entry && !mount->must_unmount ? plan_live(run, step, &known->table, live) : 0;
}

/* Only what fstab lists: purging must not unmount /proc. */
static int mount_list(Run *run, UNUSED Host *host, UNUSED const ResourceType *type, StrList *ret_titles)
{
    FstabEntryList entries = {0};
    if (io_exists(FSTAB_PATH))
        TRY(fstab_read(run, FSTAB_PATH, &entries));
    *ret_titles = (StrList){0};
    Map seen = {0};
    FOR_EACH (entry, &entries) {
        Str title = str_replace(run, entry->fields[FSTAB_NAME], STR("\\"), STR("\\134"));
        if (!map_has(&seen, title))
            vec_push(run, ret_titles, title);
        map_set(run, &seen, title, NULL);
    }
    return 0;
}

static const ResourceType mount_type = {
    .schema = {.name = "mount",
               .help = "Manages an entry in fstab, and whether it is mounted. A change or a refresh remounts "
                       "it, and another device or type takes the place of the one that is mounted.",
               .params = mount_params,
               .n_params = COUNT_OF(mount_params),
               .canonical_name = fstab_canonical_name},
    .refreshes_itself = true,
    .read_back = READ_BACK_AT_END_TOO,
    .validate = mount_validate,
    .relate = mount_relate,
    .only_stages = mount_only_stages,
    .plan = mount_plan,
    .apply = mount_apply,
    .refresh = mount_refresh,
    .list = mount_list,
};
REGISTER(types, mount_type);
