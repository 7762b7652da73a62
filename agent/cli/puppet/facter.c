/* facter */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/puppet/commands.h"
#include "cli/puppet/facter_text.h"
#include "cli/usage.h"
#include "config/config.h"
#include "facts/facts.h"
#include "lang/dotted_key.h"
#include "lang/modules.h"
#include "lang/value_json.h"
#include "ruby/ruby.h"

#include <stdlib.h>
#include <unistd.h>

static const Option own_options[] = {
    {"json", 'j', .help = "Print JSON."},
    {"puppet", 'p', .help = "Add the facts of Puppet and its modules."},
    {"custom-dir", .value = "DIR", .help = "Add the facts in this folder's Ruby files, as FACTERLIB does."},
    {"show-legacy", .help = "List the legacy facts too."},
    {"strict", .help = "Exit 1 if a fact does not exist."},
    {"no-color", .help = "Accepted as Facter's."},
    {"version", 'v', .help = "Print the version of Facter that is followed."},
    {0},
};

static const char *const puppets_facts[] = {"clientcert", "clientnoop", "clientversion", "puppetversion"};

/* Services ask for facts as they start, and some take any text on stderr for a failure. So a mistake in
 * agent.conf is only a warning, and a file that this user may not read is not even that. */
static int load_config(Run *run, const Config **ret_config)
{
    Log *log = run->log;
    run->log = NEW(run, Log);
    int result = config_load(run, NULL, CONFIG_FOR_CALLER, ret_config);
    run->log = log;
    if (result == 0)
        return 0;
    log_warning(run, "%s; going by the defaults", error_line(run, error_take(run)).ptr);
    return config_parse(run, NULL, CONFIG_FOR_CALLER, ret_config);
}

static int open_facts(Run *run, const Args *args, const Config *config, Facts **ret_facts)
{
    RubyHelper *ruby;
    if (args_flag(args, "puppet")) {
        Site *site;
        TRY(site_open(run, config, &(SiteOptions){0}, &site));
        *ret_facts = site->facts;
        ruby = site->ruby;
    } else {
        TRY(facts_open(run, &(FactsOptions){.platform_conf = config->paths.platform_conf}, ret_facts));
        ruby = ruby_create(run, modules_open(run, &(TextList){0}), *ret_facts, NEW(run, Hash));
    }
    StrList given = args_list(run, args, "custom-dir");
    StrList folders = str_split(run, str_from(getenv("FACTERLIB")), STR(":"));
    FOR_EACH (folder, &given)
        vec_push(run, &folders, *folder);
    FOR_EACH (folder, &folders)
        if (folder->len)
            ruby_add_fact_folder(run, ruby, path_absolute(run, str_c(run, *folder)));
    return 0;
}

static bool is_offered(const Args *args, Str name)
{
    for (size_t i = 0; i < COUNT_OF(puppets_facts); i++)
        if (str_is(name, puppets_facts[i]))
            return args_flag(args, "puppet");
    return true;
}

/* Undef if there is no such fact. */
static int answer(Run *run, const Args *args, Facts *facts, Str question, Value *ret_value)
{
    DottedKey key;
    Value root;
    /* A legacy name may have a dot, as mtu_eth0.100 does. */
    int found = is_offered(args, question) ? facts_get(run, facts, question, ret_value) : 0;
    if (found == 0 && str_contains(question, STR("."))) {
        TRY(dotted_key_parse(run, question, &key));
        found = facts_get(run, facts, key.root, &root);
        if (found > 0 && (found = dotted_key_dig(run, &key, root, ret_value)) < 0) {
            /* It asks for a part of something that has none. */
            error_take(run);
            found = 0;
        }
    }
    if (found == 0)
        *ret_value = UNDEF;
    return found < 0 ? -1 : 0;
}

static int list_questions(Run *run, const Args *args, Facts *facts, StrList *questions)
{
    const Hash *all;
    FOR_EACH (operand, &args->operands)
        vec_push(run, questions, str_from(*operand));
    if (questions->count)
        return 0;
    TRY(facts_all(run, facts, &all));
    FOR_EACH (fact, all)
        if (is_offered(args, fact->key.string) &&
            (args_flag(args, "show-legacy") || !facts_is_legacy(run, facts, fact->key.string)))
            vec_push(run, questions, fact->key.string);
    return 0;
}

static int print_json(Run *run, const Hash *answers)
{
    Hash *shown = hash_copy(run, answers);
    FOR_EACH (entry, shown)
        if (entry->value.kind == VALUE_UNDEF && !dialect_has(run, DIALECT_FACTER_PRINTS_JSON))
            entry->value = value_text("");
    json_auto_t *json = NULL;
    TRY(value_to_json(run, value_hash(shown), JSON_STYLE_PLAIN, &json));
    return cli_print(run, "%s\n", str_c(run, json_to_str(run, json, JSON_INDENT(2) | JSON_SORT_KEYS)));
}

static int print_text(Run *run, const Args *args, const Hash *answers)
{
    Buf out = {.run = run};
    bool is_alone = args->operands.count && answers->count == 1;
    FOR_EACH (entry, answers)
        TRY(is_alone ? facter_text_alone(&out, entry->value)
                     : facter_text_named(&out, entry->key.string, entry->value));
    return io_write_all(run, STDOUT_FILENO, buf_str(&out));
}

static int print_facts(Run *run, const Args *args)
{
    const Config *config;
    TRY(load_config(run, &config));
    run->dialect = config->dialect;
    if (args_flag(args, "version"))
        return cli_print(run, "%s\n", config->dialect->facter);
    log_remove_sink(run, STDOUT_FILENO);

    Facts *facts;
    StrList questions = {0};
    Hash answers = {0};
    TRY(open_facts(run, args, config, &facts));
    TRY(list_questions(run, args, facts, &questions));
    str_list_sort(&questions);
    FOR_EACH (question, &questions) {
        Value value;
        TRY(answer(run, args, facts, *question, &value));
        hash_set(run, &answers, value_string(*question), value);
    }
    TRY(args_flag(args, "json") ? print_json(run, &answers) : print_text(run, args, &answers));
    FOR_EACH (entry, &answers)
        if (entry->value.kind == VALUE_UNDEF && args_flag(args, "strict"))
            return error_set(run, NO_POS, "there is no fact '%.*s'", STR_ARG(entry->key.string));
    return EXIT_OK;
}

static const CliCommand facter_command = {
    .program = "facter",
    .synopsis = "[OPTION]... [NAME]...",
    .summary = "Print facts about this host. This is manifest-agent, in Facter's place.",
    .options = {own_options},
    .operands_max = SIZE_MAX,
    .main = print_facts,
};

int facter_main(Run *run, char **argv)
{
    return usage_run(run, &facter_command, argv, argv + 1);
}
