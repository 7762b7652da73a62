/* puppet module list */
#include "base/io.h"
#include "base/log.h"
#include "cli/puppet/commands.h"
#include "lang/modules.h"
#include "lang/semver.h"
#include "yaml/yaml.h"

#include <stdlib.h>

typedef struct Listed {
    const char *folder;       /* Of the module path. */
    Str name;                 /* "puppetlabs-stdlib"; without metadata, its folder's. */
    Str version;              /* Or empty. */
    const YamlNode *metadata; /* Or NULL. */
    bool is_invalid;          /* Another needs a version that it is not. */
} Listed;

typedef VEC(Listed) ListedList;

static Str field_of(const YamlNode *map, const char *key)
{
    const YamlNode *node = map ? yaml_get_set(map, key) : NULL;
    return node && node->value.kind == VALUE_STRING ? node->value.string : STR("");
}

static Str full_name_in(Run *run, const YamlNode *map)
{
    return str_replace(run, field_of(map, "name"), STR("/"), STR("-"));
}

static Listed read_module(Run *run, const char *folder, const Module *module)
{
    Listed listed = {.folder = folder, .name = str_from(module->name)};
    Source *source = NEW(run, Source);
    source->path = module_file(run, module, "metadata.json");
    if (source->path && (io_read_file(run, source->path, YAML_SIZE_MAX, &source->text) < 0 ||
                         yaml_read_json(run, source, &listed.metadata) < 0))
        log_warning(run, "%s", error_line(run, error_take(run)).ptr);
    if (full_name_in(run, listed.metadata).len)
        listed.name = full_name_in(run, listed.metadata);
    listed.version = field_of(listed.metadata, "version");
    return listed;
}

static int compare_names(const void *a, const void *b)
{
    return str_compare(((const Listed *)a)->name, ((const Listed *)b)->name);
}

/* Also those that an earlier folder hides. */
static int add_folder(Run *run, const char *folder, ListedList *all)
{
    TextList alone = {0};
    ModuleList modules;
    size_t first = all->count;
    vec_push(run, &alone, folder);
    TRY(modules_list(run, modules_open(run, &alone), &modules));
    FOR_EACH (module, &modules)
        vec_push(run, all, read_module(run, folder, *module));
    if (modules.count)
        qsort(all->items + first, modules.count, sizeof *all->items, compare_names);
    return 0;
}

static void check_dependency(Run *run, const ListedList *all, const Listed *module,
                             const YamlNode *dependency)
{
    Str name = full_name_in(run, dependency), wanted = field_of(dependency, "version_requirement");
    Listed *found = NULL;
    Value range, version;
    FOR_EACH (other, all)
        if (!found && other->metadata && str_equal(other->name, name))
            found = other;

    const char *fault = "it is missing";
    if (found && (semver_range_parse(run, wanted.len ? wanted : STR(">= 0.0.0"), &range) < 0 ||
                  semver_parse(run, found->version, &version) < 0)) {
        fault = error_message(run, error_take(run)).ptr;
    } else if (found && semver_range_includes(run, range, version)) {
        return;
    } else if (found) {
        found->is_invalid = true;
        fault = text_format(run, "it is at v%.*s", STR_ARG(found->version));
    }
    log_warning(run, "'%.*s' needs '%.*s' (%.*s): %s", STR_ARG(module->name), STR_ARG(name), STR_ARG(wanted),
                fault);
}

static void add_lines(Buf *out, const char *folder, const ListedList *all)
{
    const Listed *last = NULL;
    FOR_EACH (module, all)
        if (module->folder == folder)
            last = module;
    buf_printf(out, "%s%s\n", folder, last ? "" : " (no modules installed)");
    FOR_EACH (module, all) {
        if (module->folder != folder)
            continue;
        Str line = str_format(out->run, "%.*s (%s%.*s)", STR_ARG(module->name),
                              module->version.len ? "v" : "???", STR_ARG(module->version));
        buf_printf(out, "%s── %s%s\n", module == last ? "└" : "├", str_c(out->run, log_clean(out->run, line)),
                   module->is_invalid ? "  invalid" : "");
    }
}

static int list_modules(Run *run, const Args *args)
{
    if (!str_is(str_from(args->operands.items[0]), "list"))
        return args_refuse(run, args, "'puppet module %s' is not supported", args->operands.items[0]);
    if (args->operands.count > 1)
        return args_refuse(run, args, "unexpected argument '%s'", args->operands.items[1]);
    Site *site;
    TextList folders = {0};
    ListedList all = {0};
    TRY(puppet_open_site(run, args, &site));
    FOR_EACH (folder, modules_folders(site->modules))
        if (io_is_directory(*folder) && !text_list_has(&folders, *folder))
            vec_push(run, &folders, *folder);
    FOR_EACH (folder, &folders)
        TRY(add_folder(run, *folder, &all));
    FOR_EACH (module, &all) {
        const YamlNode *needs = module->metadata ? yaml_get(module->metadata, "dependencies") : NULL;
        if (needs && needs->kind == YAML_KIND_LIST)
            FOR_EACH (dependency, &needs->items)
                check_dependency(run, &all, module, *dependency);
    }

    Buf out = {.run = run};
    FOR_EACH (folder, &folders)
        add_lines(&out, *folder, &all);
    return cli_print(run, "%s", buf_str(&out).ptr);
}

const CliCommand puppet_module_command = {
    .program = "puppet",
    .name = "module",
    .synopsis = "list [OPTION]...",
    .summary = "List the modules on the module path.",
    .options = {puppet_site_options},
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .main = list_modules,
};
