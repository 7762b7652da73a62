#include "cli/claims.h"
#include "base/log.h"
#include "cli/inputs.h"

int claims_open_ledger(Run *run, const Args *args, StateUse use, State **ret_state)
{
    const Config *config;
    TRY(inputs_config(run, args, &config));
    int found = state_open_existing(run, config, use, ret_state);
    if (found == 0)
        return error_set(run, NO_POS, "nothing has been applied: '%s' has no record of a run",
                         config->paths.state);
    return found < 0 ? -1 : 0;
}

const char *claims_clean(Run *run, const char *text)
{
    return str_c(run, log_clean(run, str_from(text)));
}

json_t *claims_json_text(Run *run, const char *text)
{
    return text && text[0] ? json_from_free_text(run, str_from(text)) : NULL;
}

json_t *claims_json_number(int64_t number)
{
    return number ? json_integer(number) : NULL;
}

json_t *claims_json(Run *run, const LedgerClaim *stored, const StrList *differences)
{
    return json_pack("{s:o?, s:o?, s:o?, s:o?, s:o?, s:o}", "path", claims_json_text(run, stored->claim.path),
                     "class", claims_json_text(run, stored->class_name), "step",
                     claims_json_text(run, stored->label), "file", claims_json_text(run, stored->file),
                     "line", claims_json_number(stored->line), "differences",
                     json_from_str_list(run, differences));
}
