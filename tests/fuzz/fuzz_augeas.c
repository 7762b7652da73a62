/* An augeas resource's commands and tests, and a lens's source. The first line is the context. */
#include "types/augeas/stock.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A name that held a slash, or were "..", could lead out of the step's root. */
static void check_reach(const Reach *reach, const FileNames *places)
{
    FOR_EACH (start, &reach->starts) {
        stock_places_meet(places, start);
        FOR_EACH (name, start)
            if (name->len == 0 || str_is(*name, "..") || str_contains(*name, STR("/")))
                abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str rest = {(const char *)data, size}, context = {0}, line;
    FileNames places = stock_read_places(&run, rest);
    str_next_line(&rest, &context);
    while (str_next_line(&rest, &line)) {
        TreeCommandList commands = {0};
        TreeTest test;
        if (script_read_changes(&run, context, &(StrList){.items = &line, .count = 1}, &commands) < 0)
            error_take(&run);
        int has_test = script_read_test(&run, context, line, &test);
        if (has_test < 0)
            error_take(&run);
        FOR_EACH (command, &commands)
            if (strlen(command->path) > SCRIPT_PATH_SIZE_MAX)
                abort();
        Reach reach = reach_of(&run, &commands, has_test > 0 ? &test : NULL);
        check_reach(&reach, &places);
    }
    return 0;
}
