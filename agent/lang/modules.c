#include "lang/modules.h"

#include "base/io.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "lang/mounts.h"
#include "sys/inputs.h"
#include "sys/trust.h"

#include <ctype.h>
#include <fcntl.h>

struct ModulePath {
    TextList folders;
    Map by_name; /* A module that was looked for in vain is kept as NULL. */
    ModuleList all;
    bool listed;
    Map holders; /* From a folder within modules to the ModuleList of those that have it. */
    const char *environment;
    Map environment_folders; /* From a subfolder's name to its path, or to NULL if there is none. */
    const char *mounts_file;
    const Hash *mounts; /* Once it has been read. */
    Variables facts;
};

ModulePath *modules_open(Run *run, const TextList *folders)
{
    ModulePath *modules = NEW(run, ModulePath);

    FOR_EACH (folder, folders) {
        Str path = str_from(*folder);
        if (path.len)
            vec_push(run, &modules->folders,
                     path_is_absolute(path) ? str_c(run, path_normalize(run, path))
                                            : path_absolute(run, *folder));
    }
    return modules;
}

void modules_set_environment(ModulePath *modules, const char *folder)
{
    modules->environment = folder;
}

const char *modules_environment_file(Run *run, ModulePath *modules, const char *subfolder, const char *file)
{
    Map *folders = &modules->environment_folders;
    if (strchr(file, '/') && !str_starts_with(str_from(file), STR("environment/")))
        return NULL;
    if (modules->environment && !map_has(folders, str_from(subfolder))) {
        const char *folder = path_join(run, modules->environment, subfolder);
        map_set(run, folders, str_from(subfolder), inputs_exists(run, folder) ? folder : NULL);
    }
    const char *folder = map_get(folders, str_from(subfolder));
    const char *path = folder ? path_join(run, folder, file) : NULL;
    return path && inputs_exists(run, path) ? path : NULL;
}

const TextList *modules_folders(const ModulePath *modules)
{
    return &modules->folders;
}

static bool is_module_name(Str name)
{
    if (name.len == 0 || !islower((unsigned char)name.ptr[0]))
        return false;
    for (size_t i = 1; i < name.len; i++) {
        unsigned char c = (unsigned char)name.ptr[i];
        if (!islower(c) && !isdigit(c) && c != '_')
            return false;
    }
    return true;
}

const Module *modules_find(Run *run, ModulePath *modules, Str name)
{
    if (!is_module_name(name))
        return NULL;
    if (map_has(&modules->by_name, name))
        return map_get(&modules->by_name, name);

    Module *module = NULL;
    const char *dangling = NULL;
    name = str_copy(run, name);
    FOR_EACH (folder, &modules->folders) {
        const char *path = path_join(run, *folder, name.ptr);
        if (!inputs_exists(run, path)) {
            dangling = !dangling && io_is_named(path) ? path : dangling;
        } else if (io_is_directory(path)) {
            /* It still hides this one, which is not the module that was meant. */
            if (dangling) {
                log_warning(run, "the module '%s' is missing: the link '%s' leads nowhere", name.ptr,
                            dangling);
                path = dangling;
            }
            module = NEW(run, Module);
            *module = (Module){.name = name.ptr, .path = path, .pinned = inputs_pin(run, path)};
            break;
        }
    }
    map_set(run, &modules->by_name, name, module);
    return module;
}

int modules_list(Run *run, ModulePath *modules, ModuleList *ret_modules)
{
    if (!modules->listed) {
        ModuleList all = {0};
        Map seen = {0};

        FOR_EACH (folder, &modules->folders) {
            StrList names = {0};
            inputs_note(run, INPUT_NAMES, *folder);
            TRY(io_list_directory(run, AT_FDCWD, *folder, &names));
            FOR_EACH (name, &names) {
                const Module *module = modules_find(run, modules, *name);
                if (!module || map_has(&seen, *name))
                    continue;
                map_set(run, &seen, *name, module);
                vec_push(run, &all, module);
            }
        }
        modules->all = all;
        modules->listed = true;
    }
    *ret_modules = modules->all;
    return 0;
}

const char *module_file(Run *run, const Module *module, const char *relative)
{
    const char *path = text_format(run, "%s/%s", module->path, relative);
    return inputs_exists(run, path) ? path : NULL;
}

/* The modules that have this folder. Like the list of all, it is made once a run. */
static int list_holders(Run *run, ModulePath *modules, Str folder, const ModuleList **ret_holders)
{
    if ((*ret_holders = map_get(&modules->holders, folder)))
        return 0;
    ModuleList all, *holders = NEW(run, ModuleList);
    TRY(modules_list(run, modules, &all));
    FOR_EACH (module, &all)
        if (io_exists(path_join(run, (*module)->path, str_c(run, folder))))
            vec_push(run, holders, *module);
    map_set(run, &modules->holders, str_copy(run, folder), holders);
    *ret_holders = holders;
    return 0;
}

int modules_search(Run *run, ModulePath *modules, const char *relative, const char **ret_path)
{
    const ModuleList *holders;

    TRY(list_holders(run, modules, path_parent(str_from(relative)), &holders));
    FOR_EACH (module, holders) {
        /* That each of the others lacks it is not worth noting as an input. */
        const char *path = path_join(run, (*module)->path, relative);
        if (io_exists(path)) {
            *ret_path = path;
            return 1;
        }
    }
    return 0;
}

const char *modules_resolve(Run *run, ModulePath *modules, const char *folder, Str reference)
{
    Str name, rest;

    if (str_has_nul(reference))
        return NULL;
    if (path_is_absolute(reference)) {
        const char *path = str_c(run, reference);
        inputs_note(run, INPUT_PRESENCE, path);
        return io_exists(path) ? path : NULL;
    }
    if (!str_cut(reference, STR("/"), &name, &rest))
        return NULL;
    const Module *module = modules_find(run, modules, name);
    return module ? module_file(run, module, text_format(run, "%s/%.*s", folder, STR_ARG(rest))) : NULL;
}

void modules_set_mounts(ModulePath *modules, const char *file, Variables facts)
{
    modules->mounts_file = file;
    modules->facts = facts;
}

static int find_mount(Run *run, ModulePath *modules, Str name, Str *ret_folder)
{
    if (!modules->mounts) {
        Hash *mounts = NEW(run, Hash);
        Str text = {0};
        if (modules->mounts_file)
            TRY(trust_read_file_if_exists(run, modules->mounts_file, MOUNTS_SIZE_MAX, &text));
        TRY(mounts_parse(run, modules->mounts_file, text, mounts));
        modules->mounts = mounts;
    }
    const Value *folder = hash_get(modules->mounts, value_string(name));
    if (!folder || folder->kind != VALUE_STRING)
        return error_unsupported(
            run, NO_POS, "a source on a Puppet server is not supported, and %s has no path for '%.*s'",
            modules->mounts_file ?: "fileserver.conf", STR_ARG(name));
    if (mounts_expand(run, folder->string, &modules->facts, ret_folder) < 0)
        return error_wrap(run, NO_POS, "the mount point '%.*s'", STR_ARG(name));
    *ret_folder = str_from(inputs_pin(run, str_c(run, path_normalize(run, *ret_folder))));
    return 0;
}

int modules_resolve_url(Run *run, ModulePath *modules, Str url, const char **ret_path)
{
    Str prefix = STR("puppet:///"), name, rest, files;

    if (!str_starts_with(url, prefix))
        return error_unsupported(
            run, NO_POS, "a source on a Puppet server is not supported: a puppet: URL must start with %s",
            prefix.ptr);
    str_cut(str_skip(url, prefix.len), STR("/"), &name, &rest);
    bool of_module = str_is(name, "modules");
    if (of_module) {
        str_cut(rest, STR("/"), &name, &rest);
        const Module *module = modules_find(run, modules, name);
        if (!module)
            return 0;
        files = str_format(run, "%s/files", module->pinned);
    } else {
        TRY(find_mount(run, modules, name, &files));
    }

    Str path = path_normalize(run, str_format(run, "%s/%.*s", files.ptr, STR_ARG(rest)));
    if (str_has_nul(url) || !path_is_within(path, files))
        return error_set(run, NO_POS, "'%.*s' leaves the files of %s '%.*s'", STR_ARG(url),
                         of_module ? "module" : "the mount point", STR_ARG(name));
    *ret_path = str_c(run, path);
    return 1;
}
