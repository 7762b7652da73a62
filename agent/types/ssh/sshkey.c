/* The `sshkey` type, as Puppet 5.5 and the sshkeys_core module have it. */
#include "base/dialect.h"
#include "base/io.h"
#include "base/utf8.h"
#include "sys/draft/index.h"
#include "types/generate.h"
#include "types/params.h"
#include "types/ssh/key_lines.h"
#include "types/text_edit.h"

#define NOT_IN_NAMES " \t\r\n\v\f,"

static const ParamSpec sshkey_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR,
     .help = "The host's name: the first on its line. From Puppet 7 on, a title may be `NAME@TYPE`."},
    {"ensure", PARAM_ENUM, .choices = "present|absent", .help = "Default present."},
    {"type", PARAM_ENUM, PARAM_QUALIFIES, .choices = HOST_KEY_TYPES,
     .help = "The kind of key. From Puppet 7 on, a host may have one key of each kind."},
    {"key", PARAM_STRING, .help = "The public key, in base 64. A new entry needs it, and `type`."},
    {"host_aliases", PARAM_STRING, PARAM_LIST,
     .help = "Its other names, in order. Unset, it keeps those that it has."},
    {"target", PARAM_PATH, .help = "The file. Default " KNOWN_HOSTS_PATH "."},
    {"provider", PARAM_ENUM, .choices = "parsed", .help = "There is only one."},
};

static bool split_title(Run *run, Str title, Str *ret_name, Str *ret_type)
{
    *ret_name = title;
    *ret_type = STR("");
    return dialect_has(run, DIALECT_HOST_KEY_PER_TYPE) && str_cut(title, STR("@"), ret_name, ret_type);
}

static int sshkey_parse_title(Run *run, UNUSED const TypeSchema *schema, Str title, Hash *ret_attributes)
{
    Str name, type;
    if (split_title(run, title, &name, &type)) {
        hash_set_text(run, ret_attributes, "name", value_string(str_copy(run, name)));
        hash_set_text(run, ret_attributes, "type", value_string(str_copy(run, type)));
    }
    return 0;
}

/* The entry with the attributes that the resource sets. What a purge generates has only a title. */
static KnownHost wanted_entry(Run *run, const Resource *resource, KnownHost entry)
{
    Str type;
    StrList aliases = param_list(run, resource, "host_aliases");
    split_title(run, resource->title, &entry.name, &type);
    if (param_is_set(resource, "name"))
        entry.name = param_str(run, resource, "name");
    if (param_is_set(resource, "type"))
        type = key_type_in_full(param_str(run, resource, "type"));
    if (type.len > 0)
        entry.type = type;
    if (param_is_set(resource, "key"))
        entry.key = str_trim(param_str(run, resource, "key"));
    if (param_is_set(resource, "host_aliases"))
        entry.aliases = str_join(run, &aliases, STR(","));
    return entry;
}

/* What tells an entry from the others, which is also a title for it. */
static Str identity_of(Run *run, const KnownHost *entry)
{
    if (!dialect_has(run, DIALECT_HOST_KEY_PER_TYPE))
        return entry->name;
    return str_concat(run, str_concat(run, entry->name, STR("@")), entry->type);
}

/* From identities to the resources that were validated so far. */
static Map *managed_entries(Run *run, Host *host)
{
    return host_table(run, host, STR("sshkey"));
}

static int sshkey_validate(Run *run, Host *host, const Resource *resource)
{
    KnownHost entry = wanted_entry(run, resource, (KnownHost){0});
    bool is_name = entry.name.len > 0 && key_field_lacks(run, entry.name, NOT_IN_NAMES) &&
                   !strchr("#@", entry.name.ptr[0]);
    if (!is_name)
        return error_set(run, param_pos(resource, "name"), "'%.*s' is not one host's name",
                         STR_ARG(entry.name));
    StrList aliases = param_list(run, resource, "host_aliases");
    FOR_EACH (alias, &aliases)
        if (alias->len == 0 || !key_field_lacks(run, *alias, NOT_IN_NAMES))
            return error_set(run, param_pos(resource, "host_aliases"),
                             "the alias '%.*s' is empty, or holds white space or a comma", STR_ARG(*alias));
    if (param_is_set(resource, "key") && (entry.key.len == 0 || !key_field_lacks(run, entry.key, "\r\n")))
        return error_set(run, param_pos(resource, "key"), "'key' must be one line");
    if (entry.type.len == 0 && dialect_has(run, DIALECT_HOST_KEY_PER_TYPE))
        return error_set(run, resource->pos, "'type' is required, since a host may have a key of each type");

    /* The catalog tells `rsa` from `ssh-rsa`, and one type from another in every version. */
    Str identity = identity_of(run, &entry);
    const Resource *other = map_get(managed_entries(run, host), identity);
    if (other && other != resource)
        return error_set(run, resource->pos, "%s manages the same entry", resource_label(run, other));
    map_set(run, managed_entries(run, host), identity, (void *)resource);
    return 0;
}

static bool is_entry_of(Run *run, Line line, const KnownHost *wanted, KnownHost *ret_entry)
{
    return known_host_parse(line.text, ret_entry) && str_equal(ret_entry->name, wanted->name) &&
           str_equal(identity_of(run, ret_entry), identity_of(run, wanted));
}

static void plan_removal(Run *run, Step *step, TextEdit *edit, const KnownHost *wanted)
{
    LineEditor editor = lines_edit(run, edit->before);
    KnownHost entry;
    for (Line line; lines_next(&editor.rest, &line);)
        if (!is_entry_of(run, line, wanted, &entry))
            lines_keep(&editor, line);
    step_plan_removal(run, step);
    text_edit_plan(run, step, edit, lines_finish(&editor));
}

static void plan_update(Run *run, Step *step, TextEdit *edit, Line line, const KnownHost *old)
{
    KnownHost wanted = wanted_entry(run, step->resource, *old);
    step_plan_difference(run, step, "type", old->type, wanted.type);
    step_plan_difference(run, step, "key", old->key, wanted.key);
    step_plan_difference(run, step, "host_aliases", old->aliases, wanted.aliases);
    text_edit_plan_line(run, step, edit, line, known_host_format(run, &wanted));
}

/* Of several lines for it, Puppet manages the last. */
static int plan_entry(Run *run, Step *step, TextEdit *edit)
{
    KnownHost wanted = wanted_entry(run, step->resource, (KnownHost){0}), entry, last = {0};
    Line found = {0};
    Str rest = utf8_skip_bom(edit->before);
    for (Line line; lines_next(&rest, &line);)
        if (is_entry_of(run, line, &wanted, &entry)) {
            found = line;
            last = entry;
        }
    if (param_is(run, step->resource, "ensure", "absent")) {
        if (found.text.len > 0)
            plan_removal(run, step, edit, &wanted);
        return 0;
    }
    TRY(key_line_check_start(run, edit, found));
    if (found.text.len > 0) {
        plan_update(run, step, edit, found, &last);
    } else if (wanted.type.len > 0 && wanted.key.len > 0) {
        step_plan_creation(run, step);
        text_edit_plan_new_line(run, step, edit, known_host_format(run, &wanted));
    } else {
        return error_set(run, step->resource->pos,
                         "there is no such entry in '%s', and a new one needs a type and a key",
                         edit->given_path);
    }
    return 0;
}

static void add_name(Run *run, Str line, StrList *names)
{
    KnownHost entry;
    if (known_host_parse(line, &entry))
        vec_push(run, names, entry.name);
}

static const Excerpt *pick_entries(Run *run, const Step *step, Draft *draft)
{
    static const LineKeys names = {.name = "known hosts", .of_line = add_name};
    return index_excerpt(run, draft, &names, wanted_entry(run, step->resource, (KnownHost){0}).name, "#");
}

static int sshkey_plan(Run *run, Step *step)
{
    static const TextEditor editor = {.pick = pick_entries, .plan = plan_entry};
    return text_edit_plan_with(run, step, param_text(run, step->resource, "target", KNOWN_HOSTS_PATH),
                               &editor);
}

/* It leaves out those that are managed, which the catalog may know by another title. One that waits for a
 * Deferred has not been validated yet. */
static int sshkey_list(Run *run, Host *host, const ResourceType *type, StrList *ret_titles)
{
    Map managed = {0};
    FOR_EACH (resource, &host->catalog->resources)
        if ((*resource)->schema == &type->schema) {
            KnownHost wanted = wanted_entry(run, *resource, (KnownHost){0});
            map_set(run, &managed, identity_of(run, &wanted), NULL);
        }
    Str text = {0};
    TRY(io_read_file_if_exists(run, KNOWN_HOSTS_PATH, TEXT_EDIT_SIZE_MAX, &text));
    text = utf8_skip_bom(text);
    StrList titles = {0};
    KnownHost entry;
    for (Line line; lines_next(&text, &line);)
        if (known_host_parse(line.text, &entry) && !map_has(&managed, identity_of(run, &entry)))
            vec_push(run, &titles, str_copy(run, identity_of(run, &entry)));
    *ret_titles = titles;
    return 0;
}

static const ResourceType sshkey_type = {
    .schema = {.name = "sshkey",
               .help = "A host's key in a known_hosts file, whose other lines are left as they are.",
               .params = sshkey_params,
               .n_params = COUNT_OF(sshkey_params),
               .parse_title = sshkey_parse_title},
    .stages_writes = true,
    .read_back = READ_BACK_AT_ONCE,
    .validate = sshkey_validate,
    .plan = sshkey_plan,
    .apply = text_edit_apply_plan,
    .list = sshkey_list,
};
REGISTER(types, sshkey_type);
