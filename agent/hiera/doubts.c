#include "hiera/doubts.h"

#include "base/io.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "hiera/glob.h"
#include "hiera/layers.h"

#include <ctype.h>

#define NO_BREAK_SPACE 0xA0
/* Further from a special key than this, a key is taken for a name of its own. */
#define TYPO_DISTANCE_MAX 2

static const char *const special_keys[] = {YAML_CLASSES_KEY, YAML_TYPES_KEY, "lookup_options"};

/* Spaces other than the plain one, and marks that take no room. */
static const struct {
    uint32_t first, last;
} invisible[] = {
    {0xA0, 0xA0},     {0xAD, 0xAD},     {0x34F, 0x34F},   {0x61C, 0x61C},   {0x115F, 0x1160},
    {0x1680, 0x1680}, {0x180E, 0x180E}, {0x2000, 0x200F}, {0x2028, 0x202F}, {0x205F, 0x206F},
    {0x3000, 0x3000}, {0x3164, 0x3164}, {0xFEFF, 0xFEFF}, {0xFFA0, 0xFFA0},
};

/* The first such character, or 0. */
static uint32_t find_invisible(Str text)
{
    while (text.len > 0) {
        uint32_t code = (unsigned char)text.ptr[0];
        text = str_skip(text, code < 0x80 ? 1 : utf8_decode(text, &code));
        for (size_t i = 0; i < COUNT_OF(invisible) && code >= invisible[i].first; i++)
            if (code <= invisible[i].last)
                return code;
    }
    return 0;
}

/* The reader may have said something of the same key. */
static void doubt_key(Run *run, HieraFile *file, const YamlNode *key, const char *text)
{
    FOR_EACH (doubt, &file->doubts)
        if (doubt->hides_data && doubt->pos.line == key->pos.line && doubt->pos.column == key->pos.column)
            return;
    vec_push(run, &file->doubts, (YamlDoubt){.pos = key->pos, .text = text, .hides_data = true});
}

static bool has_steps(const YamlNode *definitions)
{
    for (size_t i = 0; definitions && definitions->kind == YAML_KIND_MAP && i < definitions->pairs.count; i++)
        if (yaml_get(definitions->pairs.items[i].value, "steps"))
            return true;
    return false;
}

static void doubt_below(Run *run, HieraFile *file, const YamlNode *node)
{
    if (node->kind == YAML_KIND_LIST)
        FOR_EACH (item, &node->items)
            doubt_below(run, file, *item);
    for (size_t i = 0; node->kind == YAML_KIND_MAP && i < node->pairs.count; i++) {
        const YamlPair *pair = &node->pairs.items[i];
        Str key = pair->key->kind == YAML_KIND_SCALAR ? pair->key->text : STR("");
        uint32_t code = find_invisible(key);
        if (code)
            doubt_key(run, file, pair->key,
                      text_format(run, "this key holds %s (U+%04X), so it is not the key that it looks like",
                                  code == NO_BREAK_SPACE ? "a no-break space" : "an invisible character",
                                  code));
        if (node != file->root && (str_is(key, YAML_CLASSES_KEY) || str_is(key, YAML_TYPES_KEY)) &&
            has_steps(pair->value) && !yaml_get(file->root, str_c(run, key)))
            doubt_key(run, file, pair->key,
                      text_format(run,
                                  "'%.*s' is indented, so it is plain data; move it to the start of the line",
                                  STR_ARG(key)));
        doubt_below(run, file, pair->value);
    }
}

/* If the key is names with colons between them, the same with two for each gap; else the key. */
static Str with_two_colons(Run *run, Str key)
{
    if (!str_contains(key, STR(":")))
        return key;
    StrList parts = str_split(run, key, STR(":")), names = {0};
    FOR_EACH (part, &parts) {
        if (part->len == 0)
            continue;
        if (!islower((unsigned char)part->ptr[0]) ||
            strspn(str_c(run, *part), "abcdefghijklmnopqrstuvwxyz0123456789_") < part->len)
            return key;
        vec_push(run, &names, *part);
    }
    return names.count > 1 && key.ptr[0] != ':' ? str_join(run, &names, STR("::")) : key;
}

/* It spares nearly every key the closer look. */
static bool has_odd_colons(Str key)
{
    size_t colons = 0;
    for (size_t i = 0; i <= key.len; i++) {
        bool is_colon = i < key.len && key.ptr[i] == ':';
        if (!is_colon && colons != 0 && colons != 2)
            return true;
        colons = is_colon ? colons + 1 : 0;
    }
    return false;
}

/* Its first step is a type with a title, which other data with `steps` hardly has. */
static bool looks_like_class(const YamlNode *value)
{
    const YamlNode *steps = yaml_get(value, "steps");
    const YamlNode *first =
        steps && steps->kind == YAML_KIND_LIST && steps->items.count ? steps->items.items[0] : NULL;
    for (size_t i = 0; first && first->kind == YAML_KIND_MAP && i < first->pairs.count; i++)
        if (yaml_get(first->pairs.items[i].value, "title"))
            return true;
    return false;
}

/* In a file with aliases it may stand there for classes to share. */
static void doubt_stray_class(Run *run, HieraFile *file, const YamlPair *pair)
{
    if (looks_like_class(pair->value) && !str_contains(file->root->pos.source->text, STR(" *")))
        doubt_key(run, file, pair->key,
                  text_format(
                      run,
                      "'%.*s' is plain data here; to define a class, indent it under '" YAML_CLASSES_KEY ":'",
                      STR_ARG(pair->key->text)));
}

static void doubt_top_key(Run *run, HieraFile *file, const YamlPair *pair)
{
    Str key = pair->key->text, meant = has_odd_colons(key) ? with_two_colons(run, key) : key;
    Suggestion nearest = {.typed = key};
    doubt_stray_class(run, file, pair);
    for (size_t i = 0; i < COUNT_OF(special_keys); i++) {
        if (str_is(key, special_keys[i]))
            return;
        if (pair->value->kind == YAML_KIND_MAP && !str_contains(key, STR("::")))
            suggest_consider(&nearest, str_from(special_keys[i]));
    }
    if (nearest.best.len && nearest.distance <= TYPO_DISTANCE_MAX)
        meant = nearest.best;
    else if ((nearest.best.len || str_is(key, "classes")) && has_steps(pair->value))
        meant = nearest.best.len ? nearest.best : STR(YAML_CLASSES_KEY);
    if (!str_equal(meant, key))
        doubt_key(run, file, pair->key,
                  text_format(run, "the key '%.*s' has no effect; did you mean '%.*s'?", STR_ARG(key),
                              STR_ARG(meant)));
}

void hiera_doubt_keys(Run *run, HieraFile *file)
{
    doubt_below(run, file, file->root);
    FOR_EACH (pair, &file->root->pairs)
        if (pair->key->kind == YAML_KIND_SCALAR && pair->key->value.kind == VALUE_STRING)
            doubt_top_key(run, file, pair);
}

Str hiera_other_ending(Run *run, Str path)
{
    Str stem = str_slice(path, 0, str_find_last(path, STR(".")));
    if (str_ends_with(path, STR(".yaml")))
        return str_concat(run, stem, STR(".yml"));
    return str_ends_with(path, STR(".yml")) ? str_concat(run, stem, STR(".yaml")) : STR("");
}

void hiera_doubt_misnamed(Run *run, Str path, YamlDoubtList *doubts)
{
    const char *text = text_format(run, "'%.*s' is never read: a level's name ends in %s", STR_ARG(path),
                                   str_ends_with(path, STR(".yml")) ? ".yaml" : ".yml");
    vec_push(run, doubts, (YamlDoubt){.text = text, .hides_data = true});
}

static void doubt_config_name(Run *run, const char *folder, YamlDoubtList *doubts)
{
    const char *misnamed = path_join(run, folder, "hiera.yml");
    if (io_exists(misnamed))
        vec_push(run, doubts,
                 (YamlDoubt){.text = text_format(
                                 run, "'%s' is never read: its name must be " HIERA_CONFIG_NAME, misnamed),
                             .hides_data = true});
}

void hiera_doubt_names(Run *run, const Hiera *hiera, YamlDoubtList *doubts)
{
    const HieraOptions *options = &hiera->options;
    if (!options->config_path && options->directory && hiera->site.hierarchy.version == 0)
        doubt_config_name(run, options->directory, doubts);
    if (options->environment_config && hiera->environment.hierarchy.version == 0)
        doubt_config_name(run, str_c(run, path_parent(str_from(options->environment_config))), doubts);

    DataFileList listed = data_files_of_site(run, &hiera->files);
    Map known = {0};
    StrList twins = {0};
    FOR_EACH (file, &listed) {
        map_set(run, &known, str_from((*file)->file.path), NULL);
        Str twin = hiera_other_ending(run, str_from((*file)->file.path));
        if (twin.len && (*file)->level->kind != LEVEL_GLOBS && io_exists(twin.ptr))
            vec_push(run, &twins, twin);
    }
    FOR_EACH (glob, &hiera->files.globs) {
        Str pattern = hiera_other_ending(run, glob->key);
        StrList matches = pattern.len ? glob_expand(run, pattern) : (StrList){0};
        FOR_EACH (match, &matches)
            vec_push(run, &twins, *match);
    }
    FOR_EACH (twin, &twins) {
        if (!map_has(&known, *twin))
            hiera_doubt_misnamed(run, *twin, doubts);
        map_set(run, &known, *twin, NULL);
    }
}
