#include "config/keys.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "config/screen.h"

#include <inttypes.h>
#include <libconfig.h>
#include <string.h>

typedef struct Reader {
    Run *run;
    const Source *source;
    const ConfigKey *top;
} Reader;

/* One setting of the file, with the row that describes it. */
typedef struct Entry {
    const config_setting_t *setting;
    const ConfigKey *key;
    const char *name; /* "paths.state". */
} Entry;

typedef VEC(char) AnyList;

static int read_group(const Reader *reader, const Entry *entry, void *target);

static SourcePos place_of(const Reader *reader, const config_setting_t *setting)
{
    return (SourcePos){reader->source, config_setting_source_line(setting)};
}

static int refuse_kind(const Reader *reader, const Entry *entry, const char *expected)
{
    return error_set(reader->run, place_of(reader, entry->setting), "'%s' must be %s", entry->name, expected);
}

static int read_text(const Reader *reader, const Entry *entry, const char **ret_text)
{
    Run *run = reader->run;
    Str given = str_from(config_setting_get_string(entry->setting));
    if (config_setting_type(entry->setting) != CONFIG_TYPE_STRING)
        return refuse_kind(reader, entry, "text in double quotes");
    if (given.len == 0)
        return error_set(run, place_of(reader, entry->setting), "'%s' is empty", entry->name);
    if (!utf8_is_valid(given))
        return refuse_kind(reader, entry, "UTF-8 text; save the file as UTF-8");

    const char *text = str_c(run, given);
    if (entry->key->kind == KEY_PATH || entry->key->kind == KEY_PATHS) {
        const char *folder = str_c(run, path_parent(str_from(reader->source->path)));
        text = str_c(run, path_normalize(run, str_from(path_join(run, folder, text))));
    }
    if (entry->key->check_text && entry->key->check_text(run, text) < 0)
        return error_wrap(run, place_of(reader, entry->setting), "%s", entry->name);
    *ret_text = text;
    return 0;
}

static bool is_list(const config_setting_t *setting)
{
    return config_setting_is_array(setting) || config_setting_is_list(setting);
}

static Entry element_of(const Reader *reader, const Entry *list, int index)
{
    return (Entry){config_setting_get_elem(list->setting, (unsigned)index), list->key,
                   text_format(reader->run, "%s[%d]", list->name, index)};
}

static int read_texts(const Reader *reader, const Entry *entry, void *field)
{
    if (!is_list(entry->setting))
        return refuse_kind(reader, entry, "a list of texts, such as [\"a\", \"b\"]");
    TextList texts = {0};
    StrList strings = {0};
    for (int i = 0; i < config_setting_length(entry->setting); i++) {
        Entry element = element_of(reader, entry, i);
        const char *text = NULL;
        TRY(read_text(reader, &element, &text));
        vec_push(reader->run, &texts, text);
        vec_push(reader->run, &strings, str_from(text));
    }
    if (entry->key->kind == KEY_STRINGS)
        *(StrList *)field = strings;
    else
        *(TextList *)field = texts;
    return 0;
}

static int read_integer(const Reader *reader, const Entry *entry, int64_t *ret_number)
{
    const ConfigKey *key = entry->key;
    int64_t number = config_setting_get_int(entry->setting);
    if (config_setting_type(entry->setting) != CONFIG_TYPE_INT || number < key->least || number > key->most)
        return refuse_kind(
            reader, entry,
            text_format(reader->run, "a whole number from %" PRId64 " to %" PRId64, key->least, key->most));
    *ret_number = number;
    return 0;
}

static int read_size(const Reader *reader, const Entry *entry, int64_t *ret_size)
{
    static const char units[] = "KMGT";
    Str text = str_from(config_setting_get_string(entry->setting));
    const char *unit = text.len ? strchr(units, text.ptr[text.len - 1]) : NULL;
    int64_t number, scale = unit ? (int64_t)1 << (10 * (unit - units + 1)) : 1;
    if (!str_to_int(str_slice(text, 0, text.len - (unit != NULL)), 10, &number) || number < 0 ||
        __builtin_mul_overflow(number, scale, &number))
        return refuse_kind(reader, entry, "a size in quotes, such as \"500K\", \"64M\" or \"2G\"");
    *ret_size = number;
    return 0;
}

static int read_duration(const Reader *reader, const Entry *entry, int64_t *ret_ms)
{
    const ConfigKey *key = entry->key;
    int64_t ms;
    if (!clock_read_duration(str_from(config_setting_get_string(entry->setting)), &ms) ||
        ms < key->least * 1000 || ms > key->most * 1000)
        return refuse_kind(reader, entry,
                           text_format(reader->run,
                                       "a time in quotes, such as \"90s\", \"30m\" or \"12h\", from %" PRId64
                                       "s to %" PRId64 "d",
                                       key->least, key->most / 86400));
    *ret_ms = ms;
    return 0;
}

static int read_sections(const Reader *reader, const Entry *entry, void *field)
{
    if (!is_list(entry->setting))
        return refuse_kind(reader, entry, "a list of groups, such as ( { name = \"a\"; } )");
    size_t count = (size_t)config_setting_length(entry->setting);
    AnyList list = {arena_alloc(reader->run, count, entry->key->size), count, count};
    for (size_t i = 0; i < count; i++) {
        Entry element = element_of(reader, entry, (int)i);
        TRY(read_group(reader, &element, list.items + i * entry->key->size));
    }
    memcpy(field, &list, sizeof list);
    return 0;
}

static int read_value(const Reader *reader, const Entry *entry, void *field)
{
    switch (entry->key->kind) {
    case KEY_TEXT:
    case KEY_PATH:
        return read_text(reader, entry, field);
    case KEY_BOOLEAN:
        if (config_setting_type(entry->setting) != CONFIG_TYPE_BOOL)
            return refuse_kind(reader, entry, "true or false, with no quotes");
        *(bool *)field = config_setting_get_bool(entry->setting);
        return 0;
    case KEY_INTEGER:
        return read_integer(reader, entry, field);
    case KEY_SIZE:
        return read_size(reader, entry, field);
    case KEY_DURATION:
        return read_duration(reader, entry, field);
    case KEY_SECTION:
        return read_group(reader, entry, field);
    case KEY_SECTIONS:
        return read_sections(reader, entry, field);
    default:
        return read_texts(reader, entry, field);
    }
}

static const ConfigKey *find_key(const ConfigKey *keys, const char *name)
{
    for (const ConfigKey *key = keys; key && key->name; key++)
        if (key->kind != KEY_PLACE && strcmp(key->name, name) == 0)
            return key;
    return NULL;
}

static int refuse_unknown(const Reader *reader, const Entry *group, const Entry *entry)
{
    const char *name = config_setting_name(entry->setting);
    Suggestion nearest = {.typed = str_from(name)};
    for (const ConfigKey *key = group->key->keys; key->name; key++)
        if (key->kind != KEY_PLACE)
            suggest_consider(&nearest, str_from(key->name));
    const char *hint = suggest_text(reader->run, &nearest);
    for (const ConfigKey *section = reader->top; section->name && !*hint; section++)
        if (find_key(section->keys, name))
            hint = text_format(reader->run, "; did you mean '%s.%s'?", section->name, name);
    return error_set(reader->run, place_of(reader, entry->setting), "unknown key '%s'%s", entry->name, hint);
}

static int read_group(const Reader *reader, const Entry *entry, void *target)
{
    Run *run = reader->run;
    SourcePos pos = place_of(reader, entry->setting);
    if (!config_setting_is_group(entry->setting))
        return refuse_kind(reader, entry, "a group, such as { key = \"value\"; }");

    for (int i = 0; i < config_setting_length(entry->setting); i++) {
        Entry member = {config_setting_get_elem(entry->setting, (unsigned)i)};
        const char *name = config_setting_name(member.setting);
        member.key = find_key(entry->key->keys, name);
        member.name = entry->name ? text_format(run, "%s.%s", entry->name, name) : name;
        if (!member.key)
            return refuse_unknown(reader, entry, &member);
        TRY(read_value(reader, &member, (char *)target + member.key->offset));
    }
    for (const ConfigKey *key = entry->key->keys; key->name; key++) {
        if (key->kind == KEY_PLACE)
            memcpy((char *)target + key->offset, &pos, sizeof pos);
        if (key->required && !config_setting_get_member(entry->setting, key->name))
            return error_set(run, pos, "'%s' needs '%s'", entry->name, key->name);
    }
    if (entry->key->check_section && entry->key->check_section(run, target) < 0)
        return error_wrap(run, pos, "%s", entry->name);
    return 0;
}

int keys_read(Run *run, const Source *source, const ConfigKey *keys, void *target)
{
    const char *text;
    TRY(screen_config_text(run, source, &text));

    CLEANUP(config_destroy) config_t parsed;
    config_init(&parsed);
    if (!config_read_string(&parsed, text))
        return error_set(run, ((SourcePos){source, (uint32_t)config_error_line(&parsed)}), "%s",
                         config_error_text(&parsed));
    Reader reader = {run, source, keys};
    ConfigKey whole = {.kind = KEY_SECTION, .keys = keys};
    return read_group(&reader, &(Entry){config_root_setting(&parsed), &whole}, target);
}
