#include "catalog/eval/inventory.h"

#include "base/io.h"
#include "base/path.h"
#include "sys/inputs.h"

#include <fcntl.h>
#include <sys/stat.h>

static int list_files(Run *run, const char *folder, Str suffix, TextList *paths)
{
    StrList names = {0};

    TRY(run_check_stack(run, NO_POS));
    inputs_note(run, INPUT_NAMES, folder);
    TRY(io_list_directory(run, AT_FDCWD, folder, &names));
    FOR_EACH (name, &names) {
        const char *path = path_join(run, folder, str_c(run, *name));
        struct stat status;

        if (str_starts_with(*name, STR(".")))
            continue;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            TRY(list_files(run, path, suffix, paths));
        else if (str_ends_with(*name, suffix))
            vec_push(run, paths, path);
    }
    return 0;
}

int inventory_manifests(Run *run, const char *folder, TextList *paths)
{
    TextList found = {0};
    StrList sorted = {0};

    TRY(list_files(run, folder, STR(".pp"), &found));
    FOR_EACH (path, &found)
        vec_push(run, &sorted, str_from(*path));
    str_list_sort(&sorted);
    FOR_EACH (path, &sorted)
        vec_push(run, paths, path->ptr);
    return 0;
}

/* For each file FOLDER/a/b.SUFFIX of the module, adds the prefix and "a::b". */
static int add_names(Run *run, const Module *module, const char *folder, Str suffix, Str prefix,
                     StrList *names)
{
    Str root = str_format(run, "%s/%s", module->path, folder);
    TextList paths = {0};

    TRY(list_files(run, root.ptr, suffix, &paths));
    FOR_EACH (item, &paths) {
        Str path = str_from(*item);
        Str name =
            str_replace(run, str_slice(path, root.len + 1, path.len - suffix.len), STR("/"), STR("::"));
        vec_push(run, names, str_concat(run, prefix, name));
    }
    return 0;
}

static int add_namespace(Run *run, ModulePath *modules, Str typed, const char *folder, StrList *names)
{
    const Module *module = modules_find(run, modules, str_slice(typed, 0, str_find(typed, STR("::"))));

    if (!module)
        return 0;
    return add_names(run, module, folder, STR(".pp"), str_format(run, "%s::", module->name), names);
}

int inventory_manifest_names(Run *run, ModulePath *modules, Str typed, StrList *names)
{
    Str rest = str_skip(typed, str_find(typed, STR("::")));
    ModuleList all;

    TRY(modules_list(run, modules, &all));
    FOR_EACH (module, &all) {
        Str file = rest.len > 0 ? str_replace(run, rest, STR("::"), STR("/")) : STR("/init");
        if (module_file(run, *module, text_format(run, "manifests%.*s.pp", STR_ARG(file))))
            vec_push(run, names, str_concat(run, str_from((*module)->name), rest));
    }
    return add_namespace(run, modules, typed, "manifests", names);
}

int inventory_type_names(Run *run, ModulePath *modules, Str typed, StrList *names)
{
    ModuleList all;

    TRY(modules_list(run, modules, &all));
    FOR_EACH (module, &all)
        TRY(add_names(run, *module, "lib/puppet/type", STR(".rb"), STR(""), names));
    return add_namespace(run, modules, typed, "types", names);
}
