#include "catalog/site_choice.h"

#include "base/io.h"
#include "base/path.h"
#include "hiera/hiera.h"
#include "site/store.h"
#include "sys/trust.h"

static bool takes_current_site(const SiteOptions *options)
{
    return !options->site && !options->hieradata && !options->hiera_config &&
           !site_options_name_puppets_site(options);
}

const char *site_choice_path(Run *run, const Config *config, const SiteOptions *options)
{
    if (takes_current_site(options) && (options->tree || site_store_current(run, config)))
        return site_store_path(run, config, NULL);
    return options->site;
}

const char *site_choice_hieradata(Run *run, const Config *config, const SiteOptions *options)
{
    return site_choice_path(run, config, options) ? NULL : options->hieradata ?: config->paths.hieradata;
}

int site_choice_check_layout(Run *run, const char *folder, const char *name)
{
    static const char *const marks[] = {SITE_DATA_FOLDER, "modules", "manifests", HIERA_CONFIG_NAME,
                                        "environment.conf"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (io_exists(path_join(run, folder, marks[i])))
            return 0;
    return error_set(run, NO_POS,
                     "'%s' is not a site: at its top it has no " SITE_DATA_FOLDER
                     "/, modules/, manifests/, " HIERA_CONFIG_NAME " or environment.conf",
                     name);
}

/* The digest of the stored site that the options lead to; or NULL. */
static const char *stored_digest(Run *run, const Config *config, const SiteOptions *options)
{
    if (takes_current_site(options) || str_is(str_from(options->site), site_store_path(run, config, NULL)))
        return site_store_current(run, config);
    Str name = options->site ? path_name(str_from(options->site)) : STR("");
    const char *digest = site_digest_is_valid(name) ? str_c(run, name) : NULL;
    return digest && strcmp(options->site, site_store_path(run, config, digest)) == 0 ? digest : NULL;
}

int site_choice_open(Run *run, const Config *config, SiteOptions *options)
{
    const char *digest = options->tree ? NULL : stored_digest(run, config, options);
    if (options->tree || (!digest && !options->site))
        return 0;
    SiteTree *tree = NEW(run, SiteTree);
    if (digest) {
        TRY(site_store_open(run, config, digest, tree));
    } else {
        /* What is unpacked becomes this user's, and would pass any later check. */
        TRY(trust_check(run, options->site));
        TRY(site_tree_open(run, options->site, tree));
    }
    TRY(site_choice_check_layout(run, tree->folder, tree->name));
    options->tree = tree;
    return 0;
}

static const char *move_path(Run *run, const char *path, const char *from, const char *to)
{
    Str whole = str_from(path_absolute(run, path)), top = str_from(path_absolute(run, from));
    if (!path_is_within(whole, top))
        return path;
    return str_concat(run, str_from(path_absolute(run, to)), str_skip(whole, top.len)).ptr;
}

static bool is_on_pack(const Site *site)
{
    return site->folder && !io_is_directory(site->options.site);
}

const char *site_choice_lasting_name(Run *run, const Site *site, const char *path)
{
    return is_on_pack(site) ? move_path(run, path, site->folder, site->options.site) : path;
}

const char *site_choice_unpacked_path(Run *run, const Site *site, const char *name)
{
    return name && is_on_pack(site) ? move_path(run, name, site->options.site, site->folder) : name;
}
