/* The resource reference: each type's schema, with its entry from type_entries.c. */
#include "reference/reference.h"
#include "reference/type_entries.h"
#include "types/registry.h"

#include <string.h>

#define ENTRIES_FILE "agent/reference/type_entries.c"

static const char introduction[] =
    "# Resource types\n\n"
    "A resource type is a kind of thing that the agent can manage, such as a file, a package or a "
    "service. This page has\n"
    "an example and the attributes of each built-in type. Each example is a list of steps, which goes "
    "under `steps` in a\n"
    "[YAML class](classes.md):\n\n"
    "```yaml\n"
    "class_definitions:\n"
    "  web:\n"
    "    steps:\n"
    "      - package: { title: nginx }\n"
    "      - service: { title: nginx, ensure: running, enable: true }\n"
    "```\n\n"
    "A Puppet manifest uses the same types and attributes, as in `service { 'nginx': ensure => running "
    "}`.\n\n"
    "## Types by task\n\n"
    "| To | Use |\n"
    "|---|---|\n";

static const char reading_an_entry[] =
    "\n"
    "## Reading an entry\n\n"
    "Every step has a `title`. Logs and other steps refer to the step by its type and title, as in "
    "`Service[nginx]`.\n"
    "A *resource* is Puppet's word for what a step declares, and the [glossary](glossary.md) explains "
    "the other terms.\n\n"
    "Each attribute is listed with the kind of value that it takes, and with any of these marks:\n\n"
    "- *namevar*: the attribute that names the thing on the host, such as a file's `path`. It defaults "
    "to the title,\n"
    "  so you rarely write it.\n"
    "- *required*: the step must set it. Some other attributes are needed in certain cases, as their "
    "text says.\n"
    "- *or a list*: it takes one value or a list of values.\n"
    "- *YAML only*: a Puppet manifest cannot set it.\n\n"
    "| Kind of value | Is |\n"
    "|---|---|\n"
    "| string | Text. In a YAML step, a number or a word such as `no` is taken as it is written |\n"
    "| boolean | `true` or `false` |\n"
    "| integer, number | A whole number; a number that may have a fraction |\n"
    "| absolute path | A path that starts with `/` |\n"
    "| mode | Permissions in octal, as `0640`, or for a file also in symbols, as `u=rw,go=r` |\n"
    "| command | Text for a shell, or a list of a program and its arguments |\n"
    "| reference | Another step or a class, as `File[/etc/motd]` or `Class[web]`. Quote it inside `{ }` "
    "or `[ ]` |\n"
    "| value | Anything, including a list or a map |\n"
    "| Words such as `present`, `absent` | One of those words |\n\n"
    "Every type also takes the [metaparameters](#metaparameters). Attributes that do nothing here are "
    "in\n"
    "[a table at the end](#attributes-that-have-no-effect-or-are-refused).\n";

static const char inert_introduction[] =
    "\n"
    "## Attributes that have no effect or are refused\n\n"
    "The agent knows these attributes because Puppet has them, and existing manifests may set them. A "
    "new class does not\n"
    "need them. A module can still [add a provider](ruby-types.md#providers-for-the-built-in-types) to a "
    "type that has\n"
    "only one built in.\n\n"
    "| Type | Attributes | What happens |\n"
    "|---|---|---|\n";

/* The parts of the page that grow with each type. */
typedef struct Page {
    Buf index, entries, inert;
} Page;

static const char *kind_text(Run *run, const ParamSpec *spec)
{
    static const char *const names[] = {
        [PARAM_ANY] = "value",       [PARAM_STRING] = "string",   [PARAM_PATH] = "absolute path",
        [PARAM_BOOLEAN] = "boolean", [PARAM_INTEGER] = "integer", [PARAM_NUMBER] = "number",
        [PARAM_MODE] = "mode",       [PARAM_COMMAND] = "command", [PARAM_REFERENCE] = "reference",
    };
    if (spec->kind != PARAM_ENUM)
        return names[spec->kind];
    return text_format(run, "`%s`", str_replace(run, str_from(spec->choices), STR("|"), STR("`, `")).ptr);
}

/* As code: some readers of Markdown take the underscores in a name for emphasis. */
static const char *type_name(Run *run, const TypeEntry *entry)
{
    return entry == &metaparameters_entry ? entry->type : text_format(run, "`%s`", entry->type);
}

static bool has_word(Run *run, const char *words, const char *word)
{
    return words && strstr(text_format(run, " %s ", words), text_format(run, " %s ", word));
}

/* What setting the attribute comes to, if it belongs in the table at the end. Otherwise NULL. */
static const char *inert_text(Run *run, const TypeEntry *entry, const ParamSpec *spec)
{
    if (spec->flags & PARAM_REFUSED)
        return "Refused before any change.";
    if (spec->kind == PARAM_ENUM && !strchr(spec->choices, '|'))
        return text_format(run, "Can only be `%s`.", spec->choices);
    return spec->flags & PARAM_IGNORED || has_word(run, entry->inert, spec->name) ? spec->help : NULL;
}

/* One row for each text, with all the attributes that have it. */
static void add_inert_rows(Buf *out, const TypeEntry *entry, const TypeSchema *schema)
{
    Run *run = out->run;
    for (size_t first = 0; first < schema->n_params; first++) {
        const char *text = inert_text(run, entry, &schema->params[first]);
        StrList names = {0};
        for (size_t i = 0; text && i < schema->n_params; i++) {
            const char *other = inert_text(run, entry, &schema->params[i]);
            if (!other || strcmp(other, text) != 0)
                continue;
            if (i < first)
                break;
            vec_push(run, &names, str_from(schema->params[i].name));
        }
        if (names.count)
            buf_printf(out, "| %s | `%s` | %s |\n",
                       schema == &metaparameters ? "Every type" : type_name(run, entry),
                       str_join(run, &names, STR("`, `")).ptr, text);
    }
}

static void add_type(Page *page, const TypeEntry *entry, const TypeSchema *schema)
{
    Buf *out = &page->entries;
    Run *run = out->run;
    Str anchor = str_replace(run, str_lower(run, str_from(entry->type)), STR(":"), STR(""));
    buf_printf(&page->index, "| %s | [%s](#%s) |\n", entry->task, type_name(run, entry), anchor.ptr);
    buf_printf(out, "\n## %s\n\n%s%s\n\n```yaml\n%s```\n\nSee also: %s.\n\n", type_name(run, entry),
               schema->help, schema->yaml_only ? " For YAML classes only." : "", entry->example, entry->see);
    for (size_t i = 0; i < schema->n_params; i++) {
        const ParamSpec *spec = &schema->params[i];
        if (inert_text(run, entry, spec))
            continue;
        buf_printf(out, "- `%s` (%s%s%s%s%s): %s\n", spec->name, kind_text(run, spec),
                   spec->flags & PARAM_LIST ? ", or a list" : "",
                   spec == schema_namevar(schema) ? "; namevar" : "",
                   spec->flags & PARAM_REQUIRED ? "; required" : "",
                   spec->flags & PARAM_YAML_ONLY ? "; YAML only" : "", spec->help);
    }
    add_inert_rows(&page->inert, entry, schema);
}

static const TypeSchema *find_schema(const ResourceTypeList *types, const char *name)
{
    FOR_EACH (type, types)
        if (strcmp((*type)->schema.name, name) == 0)
            return &(*type)->schema;
    return NULL;
}

static bool has_example(const char *type)
{
    for (size_t i = 0; i < n_type_entries; i++)
        if (strcmp(type_entries[i].type, type) == 0)
            return type_entries[i].example && type_entries[i].task && type_entries[i].see;
    return false;
}

static int add_types(Run *run, Page *page)
{
    ResourceTypeList types = types_built_in(run);
    FOR_EACH (type, &types)
        if (!has_example((*type)->schema.name))
            return error_set(run, NO_POS,
                             "the type '%s' has no example for the manual: give it an entry with a task, an "
                             "example and a link in " ENTRIES_FILE,
                             (*type)->schema.name);
    for (size_t i = 0; i < n_type_entries; i++) {
        const TypeSchema *schema = find_schema(&types, type_entries[i].type);
        if (!schema)
            return error_set(run, NO_POS, ENTRIES_FILE " has an entry for '%s', which is no built-in type",
                             type_entries[i].type);
        add_type(page, &type_entries[i], schema);
    }
    add_type(page, &metaparameters_entry, &metaparameters);
    return 0;
}

void reference_resources(Buf *out)
{
    Run *run = out->run;
    Page page = {.index = {.run = run}, .entries = {.run = run}, .inert = {.run = run}};
    if (add_types(run, &page) < 0)
        return;
    buf_printf(out, REFERENCE_NOTICE "%s%s%s%s%s%s", "agent/types and " ENTRIES_FILE, introduction,
               buf_str(&page.index).ptr, reading_an_entry, buf_str(&page.entries).ptr, inert_introduction,
               buf_str(&page.inert).ptr);
}
