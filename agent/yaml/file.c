/* YAML and JSON from files. */
#include "base/log.h"
#include "base/utf8.h"
#include "sys/trust.h"
#include "yaml/builder.h"

static int read_source(Run *run, const YamlFile *file, Source **ret_source)
{
    Source *source = NEW(run, Source);
    *source = (Source){.path = file->path, .secret = file->secret};
    int found = trust_read_file_if_exists(run, file->path, YAML_SIZE_MAX, &source->text);
    if (found <= 0)
        return found;
    source->text = utf8_skip_bom(source->text);
    *ret_source = source;
    return 1;
}

static bool definitions_differ(const YamlNode *root, const YamlNode *other)
{
    if (root->kind != YAML_KIND_MAP)
        return false;
    FOR_EACH (pair, &root->pairs) {
        const YamlPair *twin = yaml_holds_definitions(pair) ? yaml_find(other, pair->key->value) : NULL;
        if (twin && !value_identical(pair->value->value, twin->value->value))
            return true;
    }
    return false;
}

/* For data with no last line end, once `root` was read with one. Only a `|` or `>` block at the very end can
 * differ. Classes and types keep their line end, and other values are as Puppet has them. */
static int read_as_saved(Run *run, const Source *source, const YamlNode **root)
{
    const YamlNode *as_saved;
    if (!str_contains(source->text, STR("|")) && !str_contains(source->text, STR(">")))
        return 0;
    TRY(yaml_read(run, source, NULL, &as_saved));
    if (value_identical((*root)->value, as_saved->value) || definitions_differ(*root, as_saved))
        return 0;
    log_warning_at(run, yaml_offset_pos(source, source->text.len),
                   "the file has no final newline, so the block of text at its end has none either");
    *root = as_saved;
    return 0;
}

int yaml_read_file(Run *run, const YamlFile *file, const YamlNode **ret_root)
{
    Source *source;
    int found = read_source(run, file, &source);
    if (found <= 0)
        return found;
    /* A block scalar at the very end would lose its last line end. NULs mean UTF-16. */
    Source *ended = source;
    if (source->text.len && !str_ends_with(source->text, STR("\n")) && !str_has_nul(source->text)) {
        ended = NEW(run, Source);
        *ended = *source;
        ended->text = str_concat(run, source->text, STR("\n"));
    }
    const YamlNode *root;
    TRY(yaml_read(run, ended, file->doubts, &root));
    if (file->ends_as_saved && ended != source)
        TRY(read_as_saved(run, source, &root));
    *ret_root = root;
    return 1;
}

int yaml_read_json_file(Run *run, const YamlFile *file, const YamlNode **ret_root)
{
    Source *source;
    int found = read_source(run, file, &source);
    if (found <= 0)
        return found;
    TRY(yaml_read_json(run, source, ret_root));
    return 1;
}
