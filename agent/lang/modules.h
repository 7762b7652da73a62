/* The module path: which modules there are, and where their files lie. The first folder that holds a module
 * of a name hides the later ones. */
#pragma once

#include "lang/value.h"

typedef struct Module {
    const char *name;
    const char *path;   /* Its folder, with links left as they are. */
    const char *pinned; /* The same from inputs_pin, for the files that steps copy long after the compile. */
} Module;

typedef VEC(const Module *) ModuleList;
typedef struct ModulePath ModulePath;

/* Reads nothing yet. Folders that do not exist hold no modules. */
ModulePath *modules_open(Run *run, const TextList *folders);
/* The environment's folder, which may hold functions and type aliases. It may be NULL. */
void modules_set_environment(ModulePath *modules, const char *folder);
/* The path of `file` under that folder's `subfolder`; NULL if it does not exist, or is in any namespace but
 * `environment`, since those are the modules'. */
const char *modules_environment_file(Run *run, ModulePath *modules, const char *subfolder, const char *file);
/* Its folders, made absolute. */
const TextList *modules_folders(const ModulePath *modules);
/* NULL if there is no such module. */
const Module *modules_find(Run *run, ModulePath *modules, Str name);
/* Folder by folder, and by name within each. */
int modules_list(Run *run, ModulePath *modules, ModuleList *ret_modules);

/* The path of `relative` ("hiera.yaml", "manifests/init.pp") in the module; NULL if it does not exist. */
const char *module_file(Run *run, const Module *module, const char *relative);
/* The first module that holds `relative`, such as "lib/puppet/type/ini_setting.rb": 1, 0 or -1. */
int modules_search(Run *run, ModulePath *modules, const char *relative, const char **ret_path);
/* What "module/rest" names under that module's `folder` ("files", "templates"). An absolute reference names
 * itself. NULL if no such file exists. */
const char *modules_resolve(Run *run, ModulePath *modules, const char *folder, Str reference);
/* Where fileserver.conf is, and the facts for its paths. It is read at first need, and need not exist. */
void modules_set_mounts(ModulePath *modules, const char *file, Variables facts);
/* The local path of "puppet:///modules/NAME/rest" or "puppet:///MOUNT/rest", which need not exist. 0 if there
 * is no such module. Fails for an unknown mount point, a named server, or a path that leaves its folder. */
int modules_resolve_url(Run *run, ModulePath *modules, Str url, const char **ret_path);
