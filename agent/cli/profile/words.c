#include "cli/profile/views.h"

#include <inttypes.h>

const char *profile_phase_name(Phase phase)
{
    static const char *const names[PHASE_COUNT] = {
        [PHASE_OTHER] = "other",         [PHASE_LOCK] = "lock",         [PHASE_FACTS] = "facts",
        [PHASE_COMPILE] = "compile",     [PHASE_VALIDATE] = "validate", [PHASE_APPLY] = "apply",
        [PHASE_LAST_LOOK] = "last look", [PHASE_PUPPET] = "puppet",     [PHASE_RECORD] = "record"};
    return names[phase];
}

const char *profile_spender_name(Spender spender)
{
    static const char *const names[SPENDER_COUNT] = {[SPENDER_COMMANDS] = "commands",
                                                     [SPENDER_TOOLS] = "tools",
                                                     [SPENDER_RUBY] = "ruby",
                                                     [SPENDER_AGENT] = "agent",
                                                     [SPENDER_WAITING] = "waiting"};
    return names[spender];
}

const char *profile_tally_name(TallyKind kind)
{
    static const char *const names[TALLY_KIND_COUNT] = {
        [TALLY_CLASS] = "class", [TALLY_COMMAND] = "command", [TALLY_TOOL] = "tool", [TALLY_RUBY] = "ruby"};
    return names[kind];
}

Str profile_class_name(const Tally *tally)
{
    return tally->name.len ? tally->name : STR("(shared work)");
}

Str profile_place(Run *run, const TimedSpan *span)
{
    return span->file.len && span->line
               ? str_concat(run, span->file, str_format(run, ":%" PRIu32, span->line))
               : span->file;
}
