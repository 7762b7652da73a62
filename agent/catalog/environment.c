#include "catalog/environment.h"

#include "base/dialect.h"
#include "base/io.h"
#include "base/path.h"

#define DEBIAN_MODULES "/usr/share/puppet/modules"

/* A relative folder is taken from `base`, if there is one. */
static void add_folders(Run *run, const char *path, const char *base, TextList *folders)
{
    StrList parts = str_split(run, str_from(path), STR(":"));

    FOR_EACH (part, &parts)
        if (part->len > 0)
            vec_push(run, folders, base ? path_join(run, base, str_c(run, *part)) : str_c(run, *part));
}

int environment_open(Run *run, const PuppetConf *conf, const char *folder, Environment *ret_environment)
{
    Environment environment = {.name = puppet_conf_text(run, conf->values, "environment"), .folder = folder};
    TextList places = {0};

    if (strchr(environment.name, '/') || environment.name[0] == '.')
        return error_set(run, NO_POS, "'%s' is not the name of an environment", environment.name);
    add_folders(run, puppet_conf_text(run, conf->values, "environmentpath"), NULL, &places);
    for (size_t i = 0; i < places.count && !environment.folder; i++) {
        const char *path = path_join(run, places.items[i], environment.name);
        if (io_is_directory(path))
            environment.folder = path;
        else if (io_is_named(path))
            environment.obstacle = path;
    }

    const char *file = environment_file(run, &environment, "environment.conf");
    if (file)
        TRY(puppet_conf_read_environment(run, conf->values, file, &environment.written));
    *ret_environment = environment;
    return 0;
}

int environment_check_exists(Run *run, const PuppetConf *conf, const Environment *environment)
{
    if (environment->folder || strcmp(environment->name, "production") == 0)
        return 0;
    return error_set(run, NO_POS, "there is no environment '%s' in '%s'", environment->name,
                     puppet_conf_text(run, conf->values, "environmentpath") ?: "");
}

const char *environment_file(Run *run, const Environment *environment, const char *name)
{
    const char *path = environment->folder ? path_join(run, environment->folder, name) : NULL;
    return path && io_exists(path) ? path : NULL;
}

TextList environment_own_modules(Run *run, const Environment *environment)
{
    TextList folders = {0};

    add_folders(run, puppet_conf_text(run, &environment->written, "modulepath"), environment->folder,
                &folders);
    if (folders.count == 0 && environment_file(run, environment, "modules"))
        vec_push(run, &folders, environment_file(run, environment, "modules"));
    return folders;
}

TextList environment_module_path(Run *run, const PuppetConf *conf, const Environment *environment)
{
    TextList folders = {0};

    add_folders(run, puppet_conf_text(run, conf->values, "modulepath"), NULL, &folders);
    if (folders.count)
        return folders;
    folders = environment_own_modules(run, environment);
    if (!puppet_conf_text(run, &environment->written, "modulepath"))
        add_folders(run, puppet_conf_text(run, conf->values, "basemodulepath"), NULL, &folders);
    return folders;
}

TextList environment_vendored_modules(Run *run, const PuppetConf *conf)
{
    TextList folders = {0};

    if (puppet_conf_text(run, conf->values, "modulepath"))
        return folders;
    if (dialect_has(run, DIALECT_VENDOR_MODULES) || puppet_conf_is_chosen(conf, "vendormoduledir"))
        add_folders(run, puppet_conf_text(run, conf->values, "vendormoduledir"), NULL, &folders);
    /* The modules of Debian's packages stay within reach, whatever else the host has. */
    if (conf->layout.is_upstream && !puppet_conf_is_chosen(conf, "basemodulepath"))
        add_folders(run, DEBIAN_MODULES, NULL, &folders);
    return folders;
}

const char *environment_manifest(Run *run, const PuppetConf *conf, const Environment *environment)
{
    const char *path = NULL;

    if (puppet_conf_is_chosen(conf, "manifest"))
        return puppet_conf_text(run, conf->values, "manifest");
    if (!puppet_conf_is_on(conf->values, "disable_per_environment_manifest"))
        path = puppet_conf_text(run, &environment->written, "manifest");
    path = path ?: puppet_conf_text(run, conf->values, "default_manifest");
    if (!path || (!environment->folder && path[0] != '/'))
        return NULL;
    return str_c(run, path_normalize(run, str_from(path_join(run, environment->folder ?: "/", path))));
}
