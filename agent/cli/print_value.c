#include "cli/print_value.h"

#include "base/io.h"
#include "lang/value_json.h"

#include <unistd.h>

int print_value(Run *run, const Args *args, Value value)
{
    if (value.kind == VALUE_STRING && !args_flag(args, "json")) {
        bool has_newline = str_ends_with(value.string, STR("\n"));
        return io_write_all(run, STDOUT_FILENO,
                            str_concat(run, value.string, has_newline ? STR("") : STR("\n")));
    }
    json_auto_t *json = NULL;
    TRY(value_to_json(run, value, JSON_STYLE_PLAIN, &json));
    return json_print(run, json);
}

int print_value_text(Run *run, Value value, const char **ret_text)
{
    json_auto_t *json = NULL;
    TRY(value_to_json(run, value, JSON_STYLE_PLAIN, &json));
    *ret_text = str_c(run, json_to_str(run, json, 0));
    return 0;
}
