#include "cli/check/types.h"

#include "catalog/eval/instances.h"
#include "catalog/yaml/classes.h"

/* Hosts may have different definitions of one name. */
static Str key_of(Run *run, SourcePos definition)
{
    return str_from(pos_text(run, definition));
}

void check_types_note_used(Report *report, const Catalog *catalog)
{
    AUTO_RUN Run scratch = {0};
    FOR_EACH (resource, &catalog->resources) {
        const Declaration *declaration = (*resource)->declaration;
        if (!declaration || !instances_is_yaml(declaration->type))
            continue;
        Str key = key_of(&scratch, declaration->blueprint->definition->pos);
        if (!map_has(&report->used_types, key))
            map_set(report->run, &report->used_types, str_copy(report->run, key), NULL);
    }
}

StrList check_types_unused(Report *report, Site *site)
{
    Run *run = report->run;
    YamlClasses *classes = yaml_classes_open(run, site, &(CompileInput){.errors = NEW(run, ErrorList)});
    StrList names = {0}, unused = {0};
    if (yaml_types_list(run, classes, &names) < 0)
        error_take(run);
    FOR_EACH (name, &names) {
        SourcePos pos;
        if (yaml_types_locate(run, classes, *name, &pos) > 0 &&
            !map_has(&report->used_types, key_of(run, pos)))
            vec_push(run, &unused, *name);
    }
    return unused;
}
