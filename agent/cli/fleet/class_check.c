#include "cli/fleet/class_check.h"
#include "base/io.h"
#include "base/path.h"
#include "base/suggest.h"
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
    Map data;      /* From a path in the site to its Definer: the data files that speak of classes. */
    Map manifests; /* Likewise. */
    StrList shipped;
    bool has_standard_levels;
} Inventory;

static bool is_data_file(Str path)
{
    return str_ends_with(path, STR(".yaml")) || str_ends_with(path, STR(".yml")) ||
           str_ends_with(path, STR(".eyaml")) || str_ends_with(path, STR(".json"));
}

/* A level may be a link. What cannot be read as a file, such as a folder, defines nothing. */
static void add_file(Run *run, const SiteTree *site, const char *name, Inventory *inventory)
{
    AUTO_RUN Run scratch = {0};
    bool is_manifest = str_ends_with(str_from(name), STR(".pp"));
    const char *path = path_join(&scratch, site->folder, name);
    Str text;
    if ((!is_manifest && !is_data_file(str_from(name))) ||
        io_read_file(&scratch, path, is_manifest ? MANIFEST_SIZE_MAX : YAML_SIZE_MAX, &text) < 0 ||
        (!is_manifest && !str_contains(text, STR(YAML_CLASSES_KEY))))
        return;
    Definer *definer = NEW(run, Definer);
    *definer = (Definer){.path = name, .text = str_copy(run, text)};
    map_set(run, is_manifest ? &inventory->manifests : &inventory->data, str_from(name), definer);
}

static int take_inventory(Run *run, const SiteTree *site, Inventory *inventory)
{
    const char *data = path_join(run, site->folder, SITE_DATA_FOLDER);
    const SiteEntry *entry_of_data = site_listing_find(&site->listing, STR(SITE_DATA_FOLDER));
    inventory->has_standard_levels = entry_of_data && entry_of_data->kind == SITE_FOLDER &&
                                     !io_exists(path_join(run, site->folder, HIERA_CONFIG_NAME)) &&
                                     !io_exists(path_join(run, data, HIERA_CONFIG_NAME));
    FOR_EACH (entry, &site->listing)
        add_file(run, site, entry->path, inventory);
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

/* A manifest that does not parse here may do so under the hosts' version of Puppet. */
static bool is_in_manifests(Run *run, const Inventory *inventory, Str name)
{
    size_t last = str_find_last(name, STR("::"));
    Str own_name = last == STR_NOT_FOUND ? name : str_skip(name, last + 2);
    FOR_EACH (entry, &inventory->manifests) {
        Definer *definer = entry->value;
        if (mentions(definer, own_name) &&
            (str_list_has(classes_of(run, definer), name) || (definer->error && mentions(definer, name))))
            return true;
    }
    return false;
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
    const Map *const files[] = {&inventory->data, &inventory->manifests};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        FOR_EACH (entry, files[i]) {
            Definer *definer = entry->value;
            FOR_EACH (known, classes_of(run, definer))
                suggest_consider(&nearest, *known);
            if (!fault && definer->error && mentions(definer, name))
                fault = definer->error;
        }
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

static int check_class(Run *run, const Inventory *inventory, const Rollout *rollout, Str name)
{
    if (str_is(name, NAME_OF_MAIN_CLASS) || str_list_has(&inventory->shipped, name) ||
        is_in_manifests(run, inventory, name))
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
