/* agent facts */
#include "facts/facts.h"
#include "base/suggest.h"
#include "cli/inputs.h"
#include "cli/print_value.h"
#include "lang/dotted_key.h"

static int refuse_name(Run *run, Facts *facts, const DottedKey *name)
{
    const Hash *all;
    Suggestion nearest = {.typed = name->root};
    TRY(facts_all(run, facts, &all));
    if (!hash_get(all, value_string(name->root)))
        FOR_EACH (fact, all)
            if (fact->key.kind == VALUE_STRING)
                suggest_consider(&nearest, fact->key.string);
    return error_set(run, NO_POS, "there is no fact '%.*s'%s", STR_ARG(name->text),
                     suggest_text(run, &nearest));
}

static int get_fact(Run *run, Facts *facts, const char *text, Value *ret_value)
{
    DottedKey name;
    Value root;
    TRY(dotted_key_parse(run, str_from(text), &name));
    int found = facts_get(run, facts, name.root, &root);
    if (found > 0)
        found = dotted_key_dig(run, &name, root, ret_value);
    return found == 0 ? refuse_name(run, facts, &name) : found;
}

static int print_lines(Run *run, const Hash *facts)
{
    FOR_EACH (fact, facts) {
        const char *text;
        TRY(print_value_text(run, fact->value, &text));
        TRY(cli_print(run, "%.*s => %s\n",
                      STR_ARG(fact->key.kind == VALUE_STRING ? fact->key.string : STR("?")), text));
    }
    return 0;
}

/* Without the personality that only stands in for a fact. */
static int list_facts(Run *run, Facts *facts, Hash *listed)
{
    const Hash *all, *shown;
    TRY(facts_all(run, facts, &all));
    TRY(facts_all_shown(run, facts, &shown));
    FOR_EACH (fact, shown)
        if (hash_get(all, fact->key))
            hash_set(run, listed, fact->key, fact->value);
    return 0;
}

static int facts_main(Run *run, const Args *args)
{
    Site *site;
    TRY(inputs_site(run, args, &site));
    Hash *named = NEW(run, Hash);
    FOR_EACH (name, &args->operands) {
        Value value = UNDEF;
        TRY(get_fact(run, site->facts, *name, &value));
        if (args->operands.count == 1)
            return print_value(run, args, value);
        hash_set_text(run, named, *name, value);
    }
    if (args->operands.count == 0)
        TRY(list_facts(run, site->facts, named));
    return args_flag(args, "json") ? print_value(run, args, value_hash(named)) : print_lines(run, named);
}

static const CliCommand facts_command = {
    .name = "facts",
    .synopsis = "[NAME...]",
    .summary = "Print facts about this host: all, or those named, such as os.release.major.",
    .options = {site_options},
    .operands_max = SIZE_MAX,
    .reports = true,
    .main = facts_main,
};
REGISTER(commands, facts_command);
