#include "cli/fleet/class_check.h"
#include "base/io.h"
#include "base/path.h"
#include "base/suggest.h"
#include "catalog/environment.h"
#include "catalog/eval/loader.h"
#include "catalog/site_choice.h"
#include "catalog/yaml/classes.h"
#include "daemon/targeting.h"
#include "hiera/hiera.h"
#include "hiera/hierarchy.h"
#include "lang/parser.h"
#include "request/names.h"

#define HOW_TO_PASS "if the hosts have it outside the site, add --no-class-check"

/* What one file of the site defines. */
typedef struct Definer {
    const char *path;
    Str text;
    bool is_parsed;
    StrList classes;
    const Error *error; /* Why it cannot be parsed; or NULL. */
} Definer;

typedef struct Inventory {
    const SiteTree *site;
    TextList module_path; /* As paths in the site. */
    Map data;             /* From a path in the site to its Definer: the data files that speak of classes. */
    Map manifests;        /* Likewise. */
    StrList shipped;
    bool has_standard_levels;
} Inventory;

static bool is_data_file(Str path)
{
    return str_ends_with(path, STR(".yaml")) || str_ends_with(path, STR(".yml")) ||
           str_ends_with(path, STR(".eyaml")) || str_ends_with(path, STR(".json"));
}

/* A level may be a link. What cannot be read as a file, such as a folder, defines nothing. */
static void add_file(Run *run, const char *name, Inventory *inventory)
{
    AUTO_RUN Run scratch = {0};
    bool is_manifest = str_ends_with(str_from(name), STR(".pp"));
    const char *path = path_join(&scratch, inventory->site->folder, name);
    Str text;
    if ((!is_manifest && !is_data_file(str_from(name))) ||
        io_read_file(&scratch, path, is_manifest ? MANIFEST_SIZE_MAX : YAML_SIZE_MAX, &text) < 0 ||
        (!is_manifest && !str_contains(text, STR(YAML_CLASSES_KEY))))
        return;
    Definer *definer = NEW(run, Definer);
    *definer = (Definer){.path = name, .text = str_copy(run, text)};
    map_set(run, is_manifest ? &inventory->manifests : &inventory->data, str_from(name), definer);
}

/* This machine's settings are not the hosts', so a folder that has a $setting in it is not filled in. */
static int find_module_path(Run *run, Inventory *inventory)
{
    Environment environment = {.folder = inventory->site->folder};
    const char *file = environment_file(run, &environment, "environment.conf");
    Str text = STR(""), top = str_format(run, "%s/", path_absolute(run, environment.folder));
    if (file)
        TRY(io_read_file(run, file, PUPPET_FILE_SIZE_MAX, &text));
    environment.written = puppet_file_parse(run, text, "main").written;
    TextList folders = environment_own_modules(run, &environment);
    FOR_EACH (folder, &folders) {
        Str path = str_format(run, "%s/", path_absolute(run, *folder));
        if (str_starts_with(path, top))
            vec_push(run, &inventory->module_path, str_c(run, str_skip(path, top.len)));
    }
    return 0;
}

static int take_inventory(Run *run, const SiteTree *site, Inventory *inventory)
{
    inventory->site = site;
    TRY(find_module_path(run, inventory));
    const char *data = path_join(run, site->folder, SITE_DATA_FOLDER);
    const SiteEntry *entry_of_data = site_listing_find(&site->listing, STR(SITE_DATA_FOLDER));
    inventory->has_standard_levels = entry_of_data && entry_of_data->kind == SITE_FOLDER &&
                                     !io_exists(path_join(run, site->folder, HIERA_CONFIG_NAME)) &&
                                     !io_exists(path_join(run, data, HIERA_CONFIG_NAME));
    FOR_EACH (entry, &site->listing)
        add_file(run, entry->path, inventory);
    return yaml_classes_list_shipped(run, &inventory->shipped);
}

static int parse_data(Run *run, const Source *source, StrList *classes)
{
    const YamlNode *root;
    TRY(str_ends_with(str_from(source->path), STR(".json")) ? yaml_read_json(run, source, &root)
                                                            : yaml_read(run, source, NULL, &root));
    const YamlNode *definitions = yaml_get(root, YAML_CLASSES_KEY);
    if (definitions && definitions->kind == YAML_KIND_MAP)
        FOR_EACH (pair, &definitions->pairs)
            if (pair->key->kind == YAML_KIND_SCALAR)
                vec_push(run, classes, name_of_class(run, pair->key->text));
    return 0;
}

static int parse_code(Run *run, const Source *source, StrList *classes)
{
    Manifest manifest;
    TRY(parse_manifest(run, source, &manifest));
    FOR_EACH (definition, &manifest.definitions)
        if ((*definition)->kind == DEFINITION_CLASS)
            vec_push(run, classes, name_of_class(run, (*definition)->name));
    return 0;
}

static const StrList *classes_of(Run *run, Definer *definer)
{
    if (definer->is_parsed)
        return &definer->classes;
    Source *source = NEW(run, Source);
    *source = (Source){definer->path, definer->text, .secret = hiera_is_secret_file(definer->path)};
    if ((is_data_file(str_from(definer->path)) ? parse_data : parse_code)(run, source, &definer->classes) < 0)
        definer->error = error_take(run);
    definer->is_parsed = true;
    return &definer->classes;
}

static bool mentions(const Definer *definer, Str word)
{
    AUTO_RUN Run scratch = {0};
    return str_contains(str_lower(&scratch, definer->text), word);
}

/* Its folder in the site's own module path, where the first hides the others; or NULL. */
static const char *find_module(Run *run, const Inventory *inventory, Str name)
{
    FOR_EACH (folder, &inventory->module_path) {
        const char *module = path_join(run, *folder, str_c(run, name));
        if (io_is_directory(path_join(run, inventory->site->folder, module)))
            return module;
    }
    return NULL;
}

/* A manifest that does not parse here may do so under the hosts' version of Puppet. */
static bool is_in_manifest(Run *run, Inventory *inventory, const char *module, Str file, Str name)
{
    const char *path = text_format(run, "%s/manifests/%.*s.pp", module, STR_ARG(file));
    /* The listing does not go through a link to a folder. */
    if (!map_has(&inventory->manifests, str_from(path)))
        add_file(run, path, inventory);
    Definer *definer = map_get(&inventory->manifests, str_from(path));
    return definer &&
           (str_list_has(classes_of(run, definer), name) || (definer->error && mentions(definer, name)));
}

/* For a::b::c, a host reads a's init.pp, b/c.pp and b.pp. */
static bool is_in_modules(Run *run, Inventory *inventory, Str name)
{
    StrList parts = str_split(run, name, STR("::"));
    const char *module = find_module(run, inventory, parts.items[0]);
    if (!module)
        return false;
    for (StrList file = {.items = parts.items + 1, .count = parts.count - 1}; file.count; file.count--)
        if (is_in_manifest(run, inventory, module, str_join(run, &file, STR("/")), name))
            return true;
    return is_in_manifest(run, inventory, module, STR("init"), name);
}

/* 1 if one of the levels that the host reads for this request defines the class, or 0. */
static int is_in_levels(Run *run, const Inventory *inventory, const Target *target, const HostConfig *host,
                        Str name)
{
    const char *personality = targeting_personality(run, host, &target->personalities);
    if (!personality && host->personalities.count)
        personality = str_c(run, host->personalities.items[0]);
    Hierarchy hierarchy;
    TRY(hierarchy_standard(run, SITE_DATA_FOLDER, host->name, personality, &hierarchy));
    FOR_EACH (file, &hierarchy.levels.items->patterns) {
        Definer *definer = map_get(&inventory->data, str_format(run, SITE_DATA_FOLDER "/%s", file->ptr));
        if (definer && str_list_has(classes_of(run, definer), name))
            return 1;
    }
    return 0;
}

static int refuse_unknown(Run *run, const Inventory *inventory, Str name)
{
    Suggestion nearest = {.typed = name};
    const Error *fault = NULL;
    const char *stray = NULL;
    const Map *const files[] = {&inventory->data, &inventory->manifests};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        FOR_EACH (entry, files[i]) {
            Definer *definer = entry->value;
            FOR_EACH (known, classes_of(run, definer))
                suggest_consider(&nearest, *known);
            if (!stray && str_list_has(&definer->classes, name))
                stray = definer->path;
            if (!fault && definer->error && mentions(definer, name))
                fault = definer->error;
        }
    }
    if (stray) {
        error_set(run, NO_POS, "the site defines the class '%s' only in %s, where no host looks for it",
                  name.ptr, stray);
        return error_note(run, NO_POS,
                          "nothing was sent; a class a::b belongs in a/manifests/b.pp, in modules/ or in the "
                          "modulepath of environment.conf; " HOW_TO_PASS);
    }
    if (fault) {
        run->error = fault;
        return error_wrap(run, NO_POS, "cannot read the site's class '%s'", name.ptr);
    }
    FOR_EACH (known, &inventory->shipped)
        suggest_consider(&nearest, *known);
    error_set(run, NO_POS, "the site defines no class '%s'%s", name.ptr, suggest_text(run, &nearest));
    return error_note(run, NO_POS, "nothing was sent; " HOW_TO_PASS);
}

static int check_class(Run *run, Inventory *inventory, const Rollout *rollout, Str name)
{
    if (str_is(name, NAME_OF_MAIN_CLASS) || str_list_has(&inventory->shipped, name) ||
        is_in_modules(run, inventory, name))
        return 0;
    StrList places = {0}, lacking = {0};
    FOR_EACH (entry, &inventory->data)
        if (str_list_has(classes_of(run, entry->value), name))
            vec_push(run, &places, entry->key);
    if (!places.count)
        return refuse_unknown(run, inventory, name);

    FOR_EACH (host, &rollout->hosts) {
        int found =
            inventory->has_standard_levels && host->member
                ? is_in_levels(run, inventory, &rollout->sent.target, &host->member->identity.host, name)
                : 1;
        TRY(found);
        if (!found)
            vec_push(run, &lacking, str_from(host->name));
    }
    if (!lacking.count)
        return 0;
    error_set(run, NO_POS, "the site defines the class '%s' only in %s, which is no level of %s", name.ptr,
              str_join(run, &places, STR(" and ")).ptr, str_join(run, &lacking, STR(", ")).ptr);
    return error_note(run, NO_POS, "nothing was sent; narrow the target, or " HOW_TO_PASS);
}

int class_check_rollout(Run *run, const SiteTree *site, const Rollout *rollout)
{
    Inventory inventory = {0};
    TRY(take_inventory(run, site, &inventory));
    FOR_EACH (name, &rollout->sent.request.classes)
        TRY(check_class(run, &inventory, rollout, *name));
    FOR_EACH (name, &rollout->health)
        TRY(check_class(run, &inventory, rollout, *name));
    return 0;
}
