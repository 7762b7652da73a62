/* The `yaml_setting` and `json_setting` types. yaml/edit/ makes their edits. */
#include "base/path.h"
#include "types/params.h"
#include "types/preview.h"
#include "types/text_edit.h"
#include "yaml/edit/edit.h"
#include "yaml/edit/meaning.h"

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
    DataKey key;
    const Value *value; /* NULL if the key is to be absent. */
} Setting;

static int read_setting(Run *run, const Resource *resource, Setting *ret_setting)
{
    DataFormat format = resource_type(resource) == &json_setting_type ? DATA_JSON : DATA_YAML;
    Setting setting = {0};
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

static int plan_edit(Run *run, Step *step, TextEdit *file)
{
    Setting setting;
    DataEdit edit;
    TRY(read_setting(run, step->resource, &setting));
    /* It has no text, since a line of the file may be a secret. */
    Source *source = NEW(run, Source);
    source->path = file->given_path;
    if (data_edit(run, source, file->before, &setting.key, setting.value, &edit) < 0)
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

static int setting_plan(Run *run, Step *step)
{
    return text_edit_plan_with(run, step, param_text(run, step->resource, "path", ""), plan_edit);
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
    .read_back = READ_BACK_AT_ONCE,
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
    .read_back = READ_BACK_AT_ONCE,
    .validate = setting_validate,
    .relate = setting_relate,
    .plan = setting_plan,
    .apply = text_edit_apply_plan,
};
REGISTER(types, json_setting_type);
