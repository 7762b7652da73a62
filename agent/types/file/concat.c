/* A file that is joined from fragments. Each concat generates a `file`, which asks here for its content.
 * `concat_file` and `concat_fragment` are what the concat module's defined types declare. `concat` and
 * `concat::fragment` are the same for YAML steps, with that module's defaults and without the module. */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "types/command.h"
#include "types/file/file.h"
#include "types/file/fragments.h"
#include "types/generate.h"
#include "types/habits.h"
#include "types/params.h"
#include "types/preview.h"

#include <string.h>

#define FRAGMENT_SIZE_MAX (64 * MIB)
#define DEFAULT_WARNING "# This file is managed by Puppet. DO NOT EDIT.\n"

/* Tables of the run. */
#define CONCAT_BY_FILE STR("concat by file")
#define FRAGMENTS_BY_NAME STR("fragments by target and tag")
#define CONCAT_NAMES STR("concat names")

static const ResourceType concat_file_type, concat_type, concat_fragment_type, fragment_step_type;

/* Only `concat` has the last one. */
static const ParamSpec concat_params[] = {
    {"path", PARAM_PATH, PARAM_NAMEVAR, .help = "The file to write."},
    {"ensure", PARAM_ENUM, .choices = "present|absent", .help = "Default present."},
    {"owner", PARAM_STRING, .help = "As for file."},
    {"group", PARAM_STRING, .help = "As for file."},
    {"mode", PARAM_MODE, .help = "As for file. The default of concat is 0644."},
    {"order", PARAM_ENUM, .choices = "alpha|numeric",
     .help =
         "How the fragments' orders compare: as text, where 10 comes before 9, or as numbers. The default of "
         "concat is alpha, and that of concat_file numeric."},
    {"ensure_newline", PARAM_BOOLEAN, .help = "End each fragment with a newline if it has none."},
    {"format", PARAM_ENUM, .choices = "plain|json|json-pretty|json-array|json-array-pretty|yaml",
     .help = "With plain, the default, the fragments are put end to end. The others merge them as data, or "
             "list them in an array. yaml needs Ruby."},
    {"create_empty_file", PARAM_BOOLEAN,
     .help = "If false, the file is removed when the fragments are empty or missing. Default true."},
    {"force", PARAM_BOOLEAN,
     .help = "When merged fragments disagree on a key, keep the earlier value and do not fail."},
    {"replace", PARAM_BOOLEAN, .help = "As for file."},
    {"validate_cmd", PARAM_COMMAND, .help = "As for file."},
    {"backup", PARAM_STRING, .help = "As for file."},
    {"show_diff", PARAM_BOOLEAN, .help = "As for file."},
    SELINUX_PARAMS,
    {"warn", PARAM_STRING,
     .help = "A header, with the order 0: this text, or with true a comment not to edit the file."},
};

static const ParamSpec fragment_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "Any name. Fragments of the same order are sorted by it."},
    {"target", PARAM_STRING, PARAM_EARLY, .help = "The title or the path of the concat that it is part of."},
    {"content", PARAM_STRING, .help = "Its text."},
    {"template", PARAM_STRING, PARAM_YAML_ONLY, .help = "An EPP template that gives the content."},
    {"source", PARAM_STRING, PARAM_LIST | PARAM_SOURCE,
     .help = "A file that gives the content, as for file."},
    {"order", PARAM_STRING, .help = "Its place among the fragments. Default 10."},
};

static bool is_concat(const Resource *resource)
{
    return resource->schema == &concat_file_type.schema || resource->schema == &concat_type.schema;
}

static bool is_fragment(const Resource *resource)
{
    return resource->schema == &concat_fragment_type.schema || resource->schema == &fragment_step_type.schema;
}

/* What joins a concat and a fragment: a name, their whole `tag`, or one of the concat's tags. */
static StrList joining_names(Run *run, Host *host, const Resource *resource)
{
    StrList names = {0}, tags = param_list(run, resource, "tag");
    if (is_concat(resource)) {
        vec_push(run, &names, resource->title);
        vec_push(run, &names, param_str(run, resource, "path"));
    } else if (param_is_set(resource, "target")) {
        vec_push(run, &names, param_str(run, resource, "target"));
    }
    /* A step's tags are only for --tags. */
    if (tags.count == 0 || resource->schema->yaml_only)
        return names;
    bool is_list = resource_get(resource, "tag").kind == VALUE_ARRAY;
    if (is_list)
        vec_push(run, &names, str_concat(run, STR("\ntags "), str_join(run, &tags, STR("\n"))));
    if (!is_list || (is_concat(resource) && !habit_holds(run, host, resource, HABIT_CONCAT_WHOLE_TAG)))
        FOR_EACH (tag, &tags)
            vec_push(run, &names, str_concat(run, STR("\ntag "), *tag));
    return names;
}

/* From each joining name to the ResourceList of those of one kind that have it. */
static const Map *index_by_name(Run *run, Host *host, Str table, bool (*wanted)(const Resource *))
{
    if (map_has(&host->caches, table))
        return host_table(run, host, table);
    Map *index = host_table(run, host, table);
    FOR_EACH (resource, &host->catalog->resources) {
        StrList names = wanted(*resource) ? joining_names(run, host, *resource) : (StrList){0};
        FOR_EACH (name, &names) {
            if (!map_has(index, *name))
                map_set(run, index, *name, NEW(run, ResourceList));
            ResourceList *list = map_get(index, *name);
            vec_push(run, list, *resource);
        }
    }
    return index;
}

static int read_fragment(Run *run, const Step *step, const Resource *resource, const char *into,
                         Str *ret_text)
{
    Host *host = step->host;
    if (!param_is_set(resource, "source")) {
        *ret_text = param_str(run, resource, "content");
        return 0;
    }
    FileSourceList sources;
    Content content;
    AUTO_CLOSE int fd = -1;
    TRY(file_find_sources(run, step, resource, PATH_FOLLOW, false, &sources));
    TRY(file_open_source(run, host, &sources.items[0], &content, &fd));
    preview_note_copy(run, host, sources.items[0].state.path, into);
    *ret_text = content.text;
    return content.in_file ? io_read_all(run, fd, FRAGMENT_SIZE_MAX, ret_text) : 0;
}

static ResourceList find_fragments(Run *run, Host *host, const Resource *concat)
{
    const Map *index = index_by_name(run, host, FRAGMENTS_BY_NAME, is_fragment);
    StrList names = joining_names(run, host, concat);
    ResourceList found = {0};
    Map seen = {0};
    FOR_EACH (name, &names) {
        const ResourceList *resources = map_get(index, *name);
        for (size_t i = 0; resources && i < resources->count; i++) {
            Str label = str_from(resource_label(run, resources->items[i]));
            if (!map_has(&seen, label))
                vec_push(run, &found, resources->items[i]);
            map_set(run, &seen, label, NULL);
        }
    }
    return found;
}

static int gather_fragments(Run *run, const Step *step, const Resource *concat, FragmentList *fragments)
{
    Host *host = step->host;
    const char *path = param_text(run, concat, "path", "");
    ResourceList resources = find_fragments(run, host, concat);
    FOR_EACH (each, &resources) {
        const Resource *resource = *each;
        Fragment fragment = {str_from(param_text(run, resource, "order", "10")),
                             param_str(run, resource, "name")};
        if (read_fragment(run, step, resource, path, &fragment.text) < 0)
            return error_wrap(run, resource->pos, "%s", resource_label(run, resource));
        preview_note_file(run, host, resource, path);
        vec_push(run, fragments, fragment);
    }
    return 0;
}

/* JSON can do without it, and a YAML step's does, so that its bytes are the same on every host. */
static bool uses_ruby(Run *run, const Resource *concat)
{
    bool is_json = str_starts_with(param_str(run, concat, "format"), STR("json"));
    return is_json ? !concat->from_yaml && tool_is_installed(run, "ruby")
                   : param_is(run, concat, "format", "yaml");
}

static int join(Run *run, const Step *step, const Resource *concat, Str *ret_content)
{
    Host *host = step->host;
    FragmentList fragments = {0};
    TRY(gather_fragments(run, step, concat, &fragments));
    Str warning = str_from(param_text(run, concat, "warn", "false"));
    if (!str_is(warning, "false"))
        vec_push(run, &fragments,
                 (Fragment){STR("0"), str_concat(run, concat->title, STR("_header")),
                            str_is(warning, "true") ? STR(DEFAULT_WARNING) : warning});

    const char *default_order = concat->schema == &concat_type.schema ? "alpha" : "numeric";
    Joining joining = {.numeric = str_is(STR("numeric"), param_text(run, concat, "order", default_order)),
                       .ensure_newline = param_boolean(concat, "ensure_newline", false),
                       .blank_line_is_newline =
                           habit_holds(run, host, concat, HABIT_CONCAT_BLANK_LINE_IS_NEWLINE),
                       .format = str_from(param_text(run, concat, "format", "plain")),
                       .force = param_boolean(concat, "force", false)};
    if (uses_ruby(run, concat))
        joining.ruby = host->site->ruby;
    return fragments_join(run, &fragments, &joining, ret_content);
}

int concat_content(Run *run, const Step *step, Str *ret_content)
{
    Host *host = step->host;
    const Resource *concat = map_get(host_table(run, host, CONCAT_BY_FILE), step->resource->title);
    if (!concat)
        return 0;
    TRY(join(run, step, concat, ret_content));
    return ret_content->len > 0 || !habit_holds(run, host, concat, HABIT_CONCAT_EMPTY_KEEPS_CONTENT);
}

static int concat_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    if (param_is(run, resource, "format", "yaml") && !tool_is_installed(run, "ruby"))
        return error_unsupported(run, param_pos(resource, "format"), "the format 'yaml' needs Ruby");
    return 0;
}

static Str path_of(Run *run, const Resource *concat)
{
    return path_normalize(run, param_str(run, concat, "path"));
}

/* Whether there is anything to write is known only now: an earlier step may have made a fragment's source. */
static int concat_expand(Run *run, Step *step)
{
    const Resource *concat = step->resource;
    if (param_boolean(concat, "create_empty_file", true) || param_is(run, concat, "ensure", "absent"))
        return 0;
    Str content;
    TRY(join(run, step, concat, &content));
    if (content.len == 0)
        resource_set(run, catalog_find(run, step->host->catalog, STR("file"), path_of(run, concat)),
                     STR("ensure"), value_text("absent"), concat->pos);
    return 0;
}

static int concat_generate(Run *run, Host *host, Resource *resource)
{
    static const char *const passed_on[] = {"owner",     "group",    "mode",    "replace", "validate_cmd",
                                            "backup",    "seluser",  "selrole", "seltype", "selrange",
                                            "show_diff", "loglevel", "schedule"};
    Resource *file = generate_resource(run, &file_type, path_of(run, resource), resource);
    bool absent = param_is(run, resource, "ensure", "absent");
    resource_set(run, file, STR("ensure"), value_text(absent ? "absent" : "file"), resource->pos);
    if (resource->schema == &concat_type.schema && !param_is_set(resource, "mode"))
        resource_set(run, file, STR("mode"), value_text("0644"), resource->pos);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        const Attribute *attribute = resource_attribute(resource, passed_on[i]);
        if (attribute)
            resource_set(run, file, attribute->name, attribute->value, attribute->pos);
    }
    map_set(run, host_table(run, host, CONCAT_BY_FILE), file->title, resource);
    return catalog_add(run, host->catalog, file);
}

static int fragment_validate(Run *run, Host *host, const Resource *resource)
{
    if (param_is_set(resource, "content") == param_is_set(resource, "source"))
        return error_set(run, resource->pos, "a fragment needs either content or source, and not both");
    if (strpbrk(param_text(run, resource, "order", ""), "/:\n"))
        return error_set(run, param_pos(resource, "order"), "an order cannot hold '/', ':' or a newline");
    TRY(file_check_sources(run, host, resource));

    StrList names = joining_names(run, host, resource);
    if (names.count == 0)
        return error_set(run, resource->pos, "a fragment needs a target");
    bool has_concat = false;
    FOR_EACH (name, &names) {
        const ResourceList *concats = map_get(index_by_name(run, host, CONCAT_NAMES, is_concat), *name);
        for (size_t i = 0; concats && i < concats->count; i++) {
            const char *path = param_text(run, concats->items[i], "path", "");
            preview_note_sources(run, host, resource, path);
            preview_note_file(run, host, resource, path);
        }
        has_concat |= concats != NULL;
    }
    if (has_concat)
        return 0;
    const char *complaint =
        text_format(run, "no concat has the title or path '%s'", param_text(run, resource, "target", ""));
    if (resource->from_yaml)
        return error_set(run, param_pos(resource, "target"), "%s", complaint);
    log_warning_at(run, resource->pos, "%s: %s", resource_label(run, resource), complaint);
    return 0;
}

/* None of the four does anything by itself, so none needs what is staged to be committed. */
static const ResourceType concat_file_type = {
    .schema = {"concat_file",
               "A file that is joined from its fragments. The concat module's `concat` declares it.",
               concat_params, COUNT_OF(concat_params) - 1},
    .stages_writes = true,
    .validate = concat_validate,
    .generate = concat_generate,
    .expand = concat_expand,
    .contributors = find_fragments,
};
REGISTER(types, concat_file_type);

static const ResourceType concat_type = {
    .schema = {"concat",
               "A file that is joined from the fragments that target it, in whatever class they are.",
               concat_params, COUNT_OF(concat_params), .yaml_only = true},
    .stages_writes = true,
    .validate = concat_validate,
    .generate = concat_generate,
    .expand = concat_expand,
    .contributors = find_fragments,
};
REGISTER(types, concat_type);

static const ResourceType concat_fragment_type = {
    .schema = {"concat_fragment",
               "A part of a concat_file. The concat module's `concat::fragment` declares it.",
               fragment_params, COUNT_OF(fragment_params)},
    .stages_writes = true,
    .validate = fragment_validate,
};
REGISTER(types, concat_fragment_type);

static const ResourceType fragment_step_type = {
    .schema = {"concat::fragment", "A part of a concat.", fragment_params, COUNT_OF(fragment_params),
               .yaml_only = true},
    .stages_writes = true,
    .validate = fragment_validate,
};
REGISTER(types, fragment_step_type);
