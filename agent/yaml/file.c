/* YAML and JSON from files. */
#include "base/utf8.h"
#include "sys/trust.h"
#include "yaml/yaml.h"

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

int yaml_read_file(Run *run, const YamlFile *file, const YamlNode **ret_root)
{
    Source *source;
    int found = read_source(run, file, &source);
    if (found <= 0)
        return found;
    /* A block scalar at the very end would lose its last line end. NULs mean UTF-16. */
    if (source->text.len && !str_ends_with(source->text, STR("\n")) && !str_has_nul(source->text))
        source->text = str_concat(run, source->text, STR("\n"));
    TRY(yaml_read(run, source, file->doubts, ret_root));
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
