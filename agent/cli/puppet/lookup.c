/* puppet lookup */
#include "base/io.h"
#include "cli/puppet/commands.h"
#include "facts/facts.h"
#include "hiera/hiera.h"
#include "lang/format.h"
#include "lang/value_json.h"
#include "ruby/ruby.h"

#include <unistd.h>

static const Option own_options[] = {
    {"merge", .value = "STRATEGY", .help = "first, unique, hash or deep."},
    {"default", .value = "TEXT", .help = "Print this if no key is found."},
    {"render-as", .value = "FORMAT", .help = "yaml, which is the default, json or s."},
    {0},
};

typedef int Renderer(Run *run, Site *site, Value value, Str *ret_text);

static int render_yaml(Run *run, Site *site, Value value, Str *ret_text)
{
    return ruby_to_yaml(run, site->ruby, value, ret_text);
}

static int render_json(Run *run, UNUSED Site *site, Value value, Str *ret_text)
{
    json_auto_t *json = NULL;
    TRY(value_to_json(run, value, JSON_STYLE_PLAIN, &json));
    *ret_text = json_to_str(run, json, JSON_COMPACT);
    return 0;
}

static int render_text(Run *run, UNUSED Site *site, Value value, Str *ret_text)
{
    Buf out = {.run = run};
    TRY(format_ruby_text(&out, value));
    *ret_text = buf_str(&out);
    return 0;
}

static Renderer *find_renderer(Str format)
{
    if (str_is(format, "yaml"))
        return render_yaml;
    if (str_is(format, "json"))
        return render_json;
    return str_is(format, "s") ? render_text : NULL;
}

/* The value of the first key that has one: 1, 0 or -1. */
static int find_value(Run *run, const Args *args, Site *site, Value *ret_value)
{
    const char *merge = args_text(args, "merge"), *otherwise = args_text(args, "default");
    HieraQuery query = {.variables = facts_top_scope(site->facts),
                        .merge = merge ? value_text(merge) : UNDEF};
    FOR_EACH (key, &args->operands) {
        HieraAnswer answer = {0};
        query.key = str_from(*key);
        int found = hiera_lookup(run, site->hiera, &query, &answer);
        *ret_value = answer.value;
        if (found > 0 && value_holds_sensitive(answer.value))
            return error_set(run, NO_POS, "'%s' is Sensitive, which is not supported; use 'agent lookup'",
                             *key);
        if (found)
            return found;
    }
    *ret_value = value_text(otherwise);
    return otherwise != NULL;
}

static int look_up(Run *run, const Args *args)
{
    const char *format = args_text(args, "render-as") ?: "yaml";
    Renderer *render = find_renderer(str_from(format));
    if (!render)
        return args_refuse(run, args, "--render-as %s is not supported", format);

    Site *site;
    Value value;
    Str text;
    TRY(puppet_open_site(run, args, &site));
    int found = find_value(run, args, site, &value);
    /* Puppet says nothing of a key that is not there. */
    if (found <= 0)
        return found < 0 ? -1 : EXIT_FAILED;
    TRY(render(run, site, value, &text));
    return io_write_all(run, STDOUT_FILENO,
                        str_ends_with(text, STR("\n")) ? text : str_concat(run, text, STR("\n")));
}

const CliCommand puppet_lookup_command = {
    .program = "puppet",
    .name = "lookup",
    .synopsis = "KEY... [OPTION]...",
    .summary = "Print the value of the first key that Hiera has.",
    .options = {own_options, puppet_site_options},
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .main = look_up,
};
