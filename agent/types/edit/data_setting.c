/* The `yaml_setting` and `json_setting` types. yaml/edit/ makes their edits. */
#include "base/path.h"
#include "types/generate.h"
#include "types/params.h"
#include "types/preview.h"
#include "types/text_edit.h"
#include "yaml/edit/data_excerpt.h"
#include "yaml/edit/edit.h"
#include "yaml/edit/meaning.h"

#define PLANNED_SETTINGS STR("planned settings")

static const ParamSpec setting_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "Any name."},
    {"ensure", PARAM_ENUM, .choices = "present|absent", .help = "Default present."},
    {"path", PARAM_PATH, PARAM_REQUIRED, .help = "The file. It is created if need be."},
    {"key", PARAM_ANY, PARAM_REQUIRED,
     .help = "Names and list indexes with dots between them, as in `servers.0.port`, or a list of them. "
             "Missing parents are made."},
    {"value", PARAM_ANY, PARAM_DATA,
     .help =
         "Text, a number, a boolean, null, a list or a map. It keeps its type. Required unless the key is "
         "to be absent."},
    {"show_diff", PARAM_BOOLEAN, .help = "If false, neither values nor a diff are shown. Default true."},
};

static const ResourceType json_setting_type;

typedef struct Setting {
    const Resource *resource;
    DataKey key;
    const Value *value; /* NULL if the key is to be absent. */
} Setting;

typedef VEC(Setting) SettingList;

static int read_setting(Run *run, const Resource *resource, Setting *ret_setting)
{
    DataFormat format = resource_type(resource) == &json_setting_type ? DATA_JSON : DATA_YAML;
    Setting setting = {.resource = resource};
    if (data_key_parse(run, format, resource_get(resource, "key"), &setting.key) < 0)
        return error_place(run, param_pos(resource, "key"));
    if (!param_is(run, resource, "ensure", "absent")) {
        Value *value = NEW(run, Value);
        if (!resource_attribute(resource, "value"))
            return error_set(run, resource->pos, "'value' is required, unless 'ensure' is absent");
        if (meaning_of_wish(run, format, resource_get(resource, "value"), value) < 0)
            return error_place(run, param_pos(resource, "value"));
        setting.value = value;
    }
    *ret_setting = setting;
    return 0;
}

static int setting_validate(Run *run, Host *host, const Resource *resource)
{
    Setting setting;
    TRY(read_setting(run, resource, &setting));
    /* Once it is quoted and escaped, a secret would no longer be recognised in the file. */
    if (setting.value && data_holds_secret(run, *setting.value))
        preview_note_sensitive(run, host, resource);
    return 0;
}

static int setting_relate(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    Str path = path_normalize(run, param_str(run, resource, "path"));
    if (!relate_to(run, host, relations, RELATION_REQUIRE, "file", path))
        relate_to(run, host, relations, RELATION_REQUIRE, "file", path_parent(path));
    return 0;
}

static void plan_value(Run *run, Step *step, const Setting *setting, const DataEdit *edit)
{
    Change change = {.property = "value", .kind = CHANGE_UPDATE};
    if (param_is_sensitive(step->resource, "value") || edit->old_was_secret ||
        data_holds_secret(run, *setting->value)) {
        change.before = change.after = change_hidden(HIDING_SENSITIVE);
    } else if (!step->host->show_diffs || preview_hides_step(run, step)) {
        change.before = change.after = change_hidden(HIDING_UNASKED);
    } else {
        change.before = change_value(run, edit->old_value);
        change.after = change_value(run, data_show(run, setting->key.format, *setting->value));
    }
    vec_push(run, &step->changes, change);
}

/* Rivals: steps that would undo each other in every run, while each reported success. */

/* The settings of a file that this run has planned so far, as a tree of their keys. */
typedef struct Planned {
    Map children;      /* By segment. */
    SettingList here;  /* Of this key. */
    SettingList below; /* Of longer ones. */
} Planned;

static Planned *planned_in(Run *run, Map *map, Str name)
{
    if (!map_has(map, name))
        map_set(run, map, name, NEW(run, Planned));
    return map_get(map, name);
}

static Planned *planned_settings(Run *run, Host *host, const TextEdit *file)
{
    return planned_in(run, host_table(run, host, PLANNED_SETTINGS), str_from(file->path));
}

static void add_planned(Run *run, Planned *planned, const Setting *setting)
{
    for (size_t i = 0; i < setting->key.segments.count; i++) {
        if (i > 0)
            vec_push(run, &planned->below, *setting);
        planned = planned_in(run, &planned->children, data_key_segment(run, &setting->key, i));
    }
    vec_push(run, &planned->here, *setting);
}

static void add_others(Run *run, SettingList *others, const SettingList *list, const Setting *setting)
{
    FOR_EACH (other, list)
        if (other->resource != setting->resource)
            vec_push(run, others, *other);
}

/* Those of other steps with the same key, or where one key leads through the other. */
static SettingList overlapping_settings(Run *run, const Planned *planned, const Setting *setting)
{
    SettingList others = {0};
    for (size_t i = 0; planned && i < setting->key.segments.count; i++) {
        planned = map_get(&planned->children, data_key_segment(run, &setting->key, i));
        if (planned)
            add_others(run, &others, &planned->here, setting);
    }
    if (planned)
        add_others(run, &others, &planned->below, setting);
    return others;
}

static bool holds_in(const Setting *setting, Str text)
{
    AUTO_RUN Run scratch = {0};
    Value value;
    int found = data_get(&scratch, &(Source){.path = ""}, text, &setting->key, &value);
    return setting->value ? found > 0 && meaning_equal(&scratch, value, *setting->value) : found == 0;
}

static int refuse_rival_setting(Run *run, Host *host, const Setting *setting, const TextEdit *file, Str after)
{
    SettingList earlier = overlapping_settings(run, planned_settings(run, host, file), setting);
    /* Such an error has the edit planned again, in the whole text. */
    if (earlier.count > 0 && file->excerpt)
        return error_set(run, NO_POS, "other steps' keys are not in the excerpt");
    FOR_EACH (other, &earlier)
        if (!holds_in(other, after) && holds_in(other, file->before))
            return error_set(run, NO_POS, "that would undo %s at %s, which manages '%s' in the same file",
                             resource_label(run, other->resource), pos_text(run, other->resource->pos),
                             data_key_text(run, &other->key, other->key.segments.count));
    return 0;
}

static int refuse_rival_file(Run *run, Host *host, const char *path)
{
    const Resource *file = catalog_find(run, host->catalog, STR("file"), path_normalize(run, str_from(path)));
    /* One whose `when` asks a command may act only once. */
    if (!file || file->condition.value.kind != VALUE_UNDEF)
        return 0;
    if (param_is(run, file, "ensure", "absent"))
        return error_set(run, NO_POS, "%s at %s removes the file in every run", resource_label(run, file),
                         pos_text(run, file->pos));
    if ((param_is_set(file, "content") || param_is_set(file, "source")) &&
        param_boolean(file, "replace", true))
        return error_set(
            run, NO_POS,
            "%s at %s declares all of the content, and would undo this in every run; put the key "
            "in that content, or give that step 'replace: false'",
            resource_label(run, file), pos_text(run, file->pos));
    return 0;
}

static int make_edit(Run *run, Step *step, const Setting *setting, const TextEdit *file, DataEdit *ret_edit)
{
    /* It has no text, since a line of the file may be a secret. */
    Source *source = NEW(run, Source);
    source->path = file->given_path;
    TRY(data_edit(run, source, file->before, &setting->key, setting->value, ret_edit));
    if (step->taken)
        return 0;
    if (ret_edit->changes) {
        TRY(refuse_rival_file(run, step->host, file->given_path));
        TRY(refuse_rival_file(run, step->host, file->path));
        TRY(refuse_rival_setting(run, step->host, setting, file, ret_edit->text));
    }
    add_planned(run, planned_settings(run, step->host, file), setting);
    return 0;
}

static int plan_edit(Run *run, Step *step, TextEdit *file)
{
    Setting setting;
    DataEdit edit;
    TRY(read_setting(run, step->resource, &setting));
    if (make_edit(run, step, &setting, file, &edit) < 0)
        return error_wrap(run, NO_POS, "cannot %s '%s'", setting.value ? "set" : "remove",
                          data_key_text(run, &setting.key, setting.key.segments.count));

    if (edit.old_was_secret)
        preview_note_sensitive(run, step->host, step->resource);
    if (edit.changes && setting.value && edit.had_key)
        plan_value(run, step, &setting, &edit);
    else if (edit.changes)
        (setting.value ? step_plan_creation : step_plan_removal)(run, step);
    text_edit_plan(run, step, file, edit.text);
    text_edit_claim_key(run, step, file, &setting.key, setting.value);
    return 0;
}

static const Excerpt *pick_key(Run *run, const Step *step, Draft *draft)
{
    Setting setting;
    if (read_setting(run, step->resource, &setting) == 0)
        return data_excerpt(run, draft, &setting.key, setting.value);
    error_take(run);
    return NULL;
}

static int setting_plan(Run *run, Step *step)
{
    static const TextEditor editor = {.pick = pick_key, .plan = plan_edit};
    return text_edit_plan_with(run, step, param_text(run, step->resource, "path", ""), &editor);
}

static const ResourceType yaml_setting_type = {
    .schema = {.name = "yaml_setting",
               .help =
                   "One key of a YAML file whose other bytes, comments included, are left as they are. It "
                   "comes after the file resource of its path, or else of its directory.",
               .params = setting_params,
               .n_params = COUNT_OF(setting_params),
               .yields = true},
    .stages_writes = true,
    .read_back = READ_BACK_AT_END_TOO,
    .validate = setting_validate,
    .relate = setting_relate,
    .plan = setting_plan,
    .apply = text_edit_apply_plan,
};
REGISTER(types, yaml_setting_type);

static const ResourceType json_setting_type = {
    .schema = {.name = "json_setting",
               .help =
                   "One key of a JSON file whose other bytes, comments included, are left as they are. It "
                   "comes after the file resource of its path, or else of its directory.",
               .params = setting_params,
               .n_params = COUNT_OF(setting_params),
               .yields = true},
    .stages_writes = true,
    .read_back = READ_BACK_AT_END_TOO,
    .validate = setting_validate,
    .relate = setting_relate,
    .plan = setting_plan,
    .apply = text_edit_apply_plan,
};
REGISTER(types, json_setting_type);
