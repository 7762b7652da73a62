/* The `ssh_authorized_key` type, as Puppet 5.5 and the sshkeys_core module have it. */
#include "base/utf8.h"
#include "sys/draft/index.h"
#include "types/account/order.h"
#include "types/params.h"
#include "types/ssh/key_file.h"
#include "types/ssh/key_lines.h"
#include "types/ssh/purge.h"

static const ParamSpec key_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "The key's comment, by which its line is found."},
    {"ensure", PARAM_ENUM, .choices = "present|absent", .help = "Default present."},
    {"type", PARAM_ENUM, .choices = USER_KEY_TYPES, .help = "The kind of key."},
    {"key", PARAM_STRING, .help = "The public key, in base 64. A new line needs it, and `type`."},
    {"user", PARAM_STRING, PARAM_EARLY, .help = "Whose key it is. The file is theirs, with the mode 0600."},
    {"target", PARAM_PATH, PARAM_EARLY,
     .help = "The file. Default `" KEY_FILE_IN_HOME "` in the user's home."},
    {"options", PARAM_STRING, PARAM_LIST,
     .help = "Such as `no-pty` or `from=\"192.0.2.1\"`. Unset or `absent`, the key has none."},
    {"drop_privileges", PARAM_BOOLEAN,
     .help = "False allows a `target` in a folder that only root can write. Default true."},
    {"provider", PARAM_ENUM, .choices = "parsed", .help = "There is only one."},
};

/* The key with the attributes that the resource sets. */
static AuthorizedKey wanted_key(Run *run, const Resource *resource, AuthorizedKey key)
{
    StrList options = param_list(run, resource, "options");
    key.name = str_trim(param_str(run, resource, "name"));
    key.options = str_join(run, &options, STR(","));
    if (str_is(key.options, "absent"))
        key.options = STR("");
    if (param_is_set(resource, "type"))
        key.type = key_type_in_full(param_str(run, resource, "type"));
    if (param_is_set(resource, "key"))
        key.key = param_str(run, resource, "key");
    return key;
}

static int key_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    AuthorizedKey key = wanted_key(run, resource, (AuthorizedKey){0});
    if (!param_is_set(resource, "user") && !param_is_set(resource, "target"))
        return error_set(run, resource->pos, "'user' or 'target' is required");
    if (str_has_nul(param_str(run, resource, "user")))
        return error_set(run, param_pos(resource, "user"), "'user' holds a NUL byte");
    if (key.name.len == 0 || !key_field_lacks(run, key.name, "\r\n"))
        return error_set(run, param_pos(resource, "name"), "the name must be one line");
    if (str_starts_with(key.name, STR("/")) && str_contains(key.name, STR(":unnamed-")))
        return error_unsupported(run, resource->pos, "naming a key by its place in a file is not supported");
    bool is_absent = param_is(run, resource, "ensure", "absent");
    if (param_is_set(resource, "key") &&
        ((key.key.len == 0 && !is_absent) || !key_field_lacks(run, key.key, " \t\r\n\v\f")))
        return error_set(run, param_pos(resource, "key"),
                         "'key' must be one word, without its type or comment");
    StrList options = param_list(run, resource, "options");
    FOR_EACH (option, &options)
        if (!authorized_key_is_options(*option) || !key_field_lacks(run, *option, "\r\n"))
            return error_set(run, param_pos(resource, "options"),
                             "each option must be NAME or NAME=\"VALUE\", on one line");
    return 0;
}

static bool is_line_of(Line line, Str name, AuthorizedKey *ret_key)
{
    return authorized_key_parse(line.text, ret_key) && str_equal(ret_key->name, name);
}

static Str without_key(Run *run, Str text, Str name)
{
    LineEditor editor = lines_edit(run, text);
    AuthorizedKey key;
    for (Line line; lines_next(&editor.rest, &line);)
        if (!is_line_of(line, name, &key))
            lines_keep(&editor, line);
    return lines_finish(&editor);
}

static void plan_absence(Run *run, Step *step, TextEdit *edit, Str after)
{
    if (after.len == edit->before.len)
        return;
    step_plan_removal(run, step);
    text_edit_plan(run, step, edit, after);
}

/* Of several lines with the name, Puppet manages the last. */
static int plan_presence(Run *run, Step *step, TextEdit *edit, Str name)
{
    AuthorizedKey key, old = {0};
    Line found = {0};
    Str rest = utf8_skip_bom(edit->before);
    for (Line line; lines_next(&rest, &line);)
        if (is_line_of(line, name, &key)) {
            found = line;
            old = key;
        }
    TRY(key_line_check_start(run, edit, found));
    AuthorizedKey wanted = wanted_key(run, step->resource, old);
    if (wanted.type.len == 0 || wanted.key.len == 0)
        return error_set(run, step->resource->pos,
                         "there is no such key in '%s', and a new one needs a type and a key",
                         edit->given_path);
    if (found.text.len == 0) {
        step_plan_creation(run, step);
        text_edit_plan_new_line(run, step, edit, authorized_key_format(run, &wanted));
        return 0;
    }
    step_plan_difference(run, step, "type", old.type, wanted.type);
    step_plan_difference(run, step, "key", old.key, wanted.key);
    step_plan_difference(run, step, "options", old.options, wanted.options);
    text_edit_plan_line(run, step, edit, found, authorized_key_format(run, &wanted));
    return 0;
}

static Str name_of(Run *run, const Step *step)
{
    return str_trim(param_str(run, step->resource, "name"));
}

static int plan_key(Run *run, Step *step, TextEdit *edit)
{
    if (!param_is(run, step->resource, "ensure", "absent"))
        return plan_presence(run, step, edit, name_of(run, step));
    plan_absence(run, step, edit, without_key(run, edit->before, name_of(run, step)));
    return 0;
}

static void add_name(Run *run, Str line, StrList *names)
{
    AuthorizedKey key;
    if (authorized_key_parse(line, &key))
        vec_push(run, names, key.name);
}

static const Excerpt *pick_keys(Run *run, const Step *step, Draft *draft)
{
    static const LineKeys names = {.name = "authorized keys", .of_line = add_name};
    return index_excerpt(run, draft, &names, name_of(run, step), "#");
}

static int key_plan(Run *run, Step *step)
{
    static const TextEditor editor = {.pick = pick_keys, .plan = plan_key, .keeps_to_basis = true};
    KeyFile *file = step->plan = NEW(run, KeyFile);
    /* A sweep looks at other files too, so it is no TextEditor. */
    bool is_sweep = key_purge_is_sweep(run, step->host, step->resource);
    TRY(key_file_read(run, step, is_sweep ? NULL : &editor, file));
    if (file->edit && is_sweep)
        plan_absence(run, step, file->edit, key_purge_sweep(run, step, file->edit));
    else if (!file->edit && !param_is(run, step->resource, "ensure", "absent"))
        step_plan_creation(run, step);
    return step->changes.count > 0 && !step->taken ? key_file_plan_write(run, step, file) : 0;
}

static int key_apply(Run *run, Step *step)
{
    return key_file_write(run, step, step->plan);
}

static const ResourceType key_type = {
    .schema = {.name = "ssh_authorized_key",
               .help = "A key in a user's authorized_keys file, whose other lines are left as they are.",
               .params = key_params,
               .n_params = COUNT_OF(key_params)},
    .stages_writes = true,
    .read_back = READ_BACK_AT_ONCE,
    .validate = key_validate,
    .relate = order_relate_belonging,
    .plan = key_plan,
    .apply = key_apply,
};
REGISTER(types, key_type);
