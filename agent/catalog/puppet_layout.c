#include "catalog/puppet_layout.h"

#include "base/io.h"
#include "base/path.h"
#include "catalog/puppet_file.h"
#include "catalog/puppet_settings.h"

#include <fcntl.h>

#define DEBIAN_CONFDIR "/etc/puppet"
#define UPSTREAM_CONFDIR "/etc/puppetlabs/puppet"

static const struct {
    const char *name, *value;
} upstream_defaults[] = {
    {"basemodulepath", "$codedir/modules:/opt/puppetlabs/puppet/modules"},
    {"codedir", "/etc/puppetlabs/code"},
    {"confdir", UPSTREAM_CONFDIR},
    {"logdir", "/var/log/puppetlabs/puppet"},
    {"publicdir", "/opt/puppetlabs/puppet/public"},
    {"rundir", "/var/run/puppetlabs"},
    {"ssldir", "$confdir/ssl"},
    {"vardir", "/opt/puppetlabs/puppet/cache"},
    {"vendormoduledir", "/opt/puppetlabs/puppet/vendor_modules"},
};

static const char *const upstream_places[] = {UPSTREAM_CONFDIR "/puppet.conf", UPSTREAM_CONFDIR "/hiera.yaml",
                                              "/etc/puppetlabs/code", "/opt/puppetlabs/puppet/modules"};
/* Debian's package brings a puppet.conf and a hiera.yaml, so these two tell nothing by being there. */
static const char *const debian_folders[] = {"code", "data", "hieradata", "manifests", "modules"};

/* Whether it is a file, or has one near enough below it. What cannot be listed is taken to have one. */
static bool holds_file(Run *run, const char *path, int depth)
{
    StrList names = {0};

    if (!io_exists(path))
        return false;
    if (depth == 0 || !io_is_directory(path))
        return true;
    if (io_list_directory(run, AT_FDCWD, path, &names) < 0)
        return error_take(run) != NULL;
    FOR_EACH (name, &names)
        if (holds_file(run, path_join(run, path, name->ptr), depth - 1))
            return true;
    return false;
}

#define SEARCH_DEPTH 6

/* This only chooses. The file that is chosen is then read with the trust check, and its errors are told. */
static Hash written_in(Run *run, const char *confdir)
{
    Str text = {0};

    if (io_read_file_if_exists(run, path_join(run, confdir, "puppet.conf"), PUPPET_FILE_SIZE_MAX, &text) < 0)
        error_take(run);
    return puppet_file_parse(run, text, "user").written;
}

/* Debian 11's own file names one folder, and those of later releases name none. */
static bool debian_hiera_names_data(Run *run)
{
    Str text = {0};

    if (io_read_file_if_exists(run, DEBIAN_CONFDIR "/hiera.yaml", PUPPET_FILE_SIZE_MAX, &text) < 0)
        error_take(run);
    for (Str line; str_next_line(&text, &line);) {
        line = str_trim(line);
        if (str_contains(line, STR("datadir")) && line.ptr[0] != '#' &&
            !str_is(line, ":datadir: " DEBIAN_CONFDIR "/code/hiera"))
            return true;
    }
    return false;
}

static bool debian_holds_site(Run *run)
{
    Hash written = written_in(run, DEBIAN_CONFDIR);

    /* Debian 11's own file sets this one. */
    if (written.count > (hash_get_text(&written, "ssldir") != NULL))
        return true;
    for (size_t i = 0; i < COUNT_OF(debian_folders); i++)
        if (holds_file(run, path_join(run, DEBIAN_CONFDIR, debian_folders[i]), SEARCH_DEPTH))
            return true;
    return debian_hiera_names_data(run);
}

static const char *upstream_guard(Run *run)
{
    Hash written = written_in(run, UPSTREAM_CONFDIR);

    FOR_EACH (entry, &written)
        if (puppet_setting_holds_back(entry->key.string) && entry->value.string.len &&
            !str_equal_fold(entry->value.string, STR("false")))
            return str_c(run, entry->key.string);
    return NULL;
}

PuppetLayout puppet_layout_find(Run *run, const char *confdir)
{
    const char *upstream = NULL;

    if (confdir && str_is(path_normalize(run, str_from(confdir)), UPSTREAM_CONFDIR))
        return (PuppetLayout){.is_upstream = true};
    if (confdir && str_is(path_normalize(run, str_from(confdir)), DEBIAN_CONFDIR))
        return (PuppetLayout){0};
    for (size_t i = 0; i < COUNT_OF(upstream_places) && !upstream; i++)
        if (holds_file(run, upstream_places[i], SEARCH_DEPTH))
            upstream = upstream_places[i];
    if (!upstream)
        return (PuppetLayout){0};
    if (debian_holds_site(run))
        return confdir ? (PuppetLayout){0}
                       : (PuppetLayout){.unread = upstream, .unread_guard = upstream_guard(run)};

    const char *hiera = DEBIAN_CONFDIR "/hiera.yaml";
    return (PuppetLayout){.is_upstream = true, .unread = !confdir && io_exists(hiera) ? hiera : NULL};
}

void puppet_layout_set_defaults(Run *run, const PuppetLayout *layout, Hash *written)
{
    for (size_t i = 0; layout->is_upstream && i < COUNT_OF(upstream_defaults); i++)
        hash_set_text(run, written, upstream_defaults[i].name, value_text(upstream_defaults[i].value));
}
