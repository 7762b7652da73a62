/* INI editing. What is set reads back, setting it again changes nothing, and no other setting changes. */
#include "sys/ini.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define SECTION STR("s")
#define KEY STR("k")

static Str others(Run *run, const IniSyntax *syntax, Str text)
{
    IniSettingList settings = ini_settings(run, syntax, text);
    StrList parts = {0};
    FOR_EACH (setting, &settings) {
        if (ini_same_section(setting->section, SECTION) && str_equal(setting->key, KEY))
            continue;
        vec_push(run, &parts, setting->section);
        vec_push(run, &parts, setting->key);
        /* A last line that ends in a bare CR loses that to its new line end. */
        vec_push(run, &parts, str_trim(setting->value));
    }
    return str_join(run, &parts, STR("\n"));
}

static bool is_refused(Run *run, const IniSyntax *syntax, Str before, Str after)
{
    return ini_check_edit(run, syntax, before, after, SECTION, KEY) < 0 && error_take(run);
}

static void check(Run *run, const IniSyntax *syntax, Str text)
{
    Str set = ini_set(run, syntax, text, SECTION, KEY, STR("v"));
    Str removed = ini_remove(run, syntax, set, SECTION, KEY, NULL);
    StrList wanted = str_split(run, STR("1 2"), STR(" "));
    Str listed = ini_set_list(run, syntax, text, SECTION, KEY, &wanted);
    StrList values = ini_get(run, syntax, set, SECTION, KEY),
            items = ini_get(run, syntax, listed, SECTION, KEY);
    if (is_refused(run, syntax, text, set) || is_refused(run, syntax, text, listed) ||
        is_refused(run, syntax, set, removed))
        return;
    if (values.count == 0 || !str_is(values.items[values.count - 1], "v") ||
        !str_equal(set, ini_set(run, syntax, set, SECTION, KEY, STR("v"))) ||
        ini_get(run, syntax, removed, SECTION, KEY).count > 0 || !str_list_has(&items, STR("1")) ||
        !str_list_has(&items, STR("2")))
        abort();
    Str before = others(run, syntax, text);
    if (!str_equal(before, others(run, syntax, set)) || !str_equal(before, others(run, syntax, listed)) ||
        !str_equal(before, others(run, syntax, removed)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    IniSyntax syntaxes[] = {ini_syntax(INI_PLAIN), ini_syntax(INI_OPENSTACK), ini_syntax(INI_PLAIN),
                            ini_syntax(INI_PLAIN)};
    syntaxes[2].separator = STR(" ");
    syntaxes[3].has_lists = true;
    syntaxes[3].emptied = INI_GOES_IF_BLANK;
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++)
        check(&run, &syntaxes[i], (Str){(const char *)data, size});
    return 0;
}
