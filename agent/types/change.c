#include "types/change.h"

#include "base/secrets.h"

#include <string.h>

ChangeValue change_value(Run *run, Str text)
{
    return (ChangeValue){.text = str_copy(run, secrets_mask(run, text))};
}

ChangeValue change_hidden(Hiding why)
{
    return (ChangeValue){.hiding = why};
}

Change change_creation(ChangeValue state)
{
    return (Change){
        .property = "ensure", .kind = CHANGE_CREATE, .before = {.text = STR("absent")}, .after = state};
}

Change change_removal(ChangeValue state)
{
    return (Change){
        .property = "ensure", .kind = CHANGE_REMOVE, .before = state, .after = {.text = STR("absent")}};
}

static const char *bare(Run *run, ChangeValue value)
{
    if (value.hiding == HIDING_NONE)
        return str_c(run, value.text);
    return value.hiding == HIDING_UNASKED ? "[redacted sensitive information]" : SECRET_MASK;
}

/* Puppet quotes what stands in for a value too, except for a Sensitive one. */
static const char *quoted(Run *run, ChangeValue value)
{
    return value.hiding == HIDING_SENSITIVE ? SECRET_MASK : text_format(run, "'%s'", bare(run, value));
}

static const char *would_run(Run *run, ChangeValue command)
{
    if (command.hiding != HIDING_NONE)
        return "would run [command redacted]";
    return text_format(run, "would run:%s%s", str_contains(command.text, STR("\n")) ? "\n" : " ",
                       bare(run, command));
}

const char *change_sentence(Run *run, const Change *change, bool made)
{
    const char *property = change->property;
    ChangeValue before = change->before, after = change->after, detail = change->detail;
    switch (change->kind) {
    case CHANGE_UPDATE:
        break;
    case CHANGE_CREATE:
        return made ? "created" : "would be created";
    case CHANGE_CREATE_CONTENT:
        return made ? text_format(run, "defined content as %s", quoted(run, detail)) : "would be created";
    case CHANGE_DEFINE:
        return made ? text_format(run, "defined '%s' as %s", property, quoted(run, after))
                    : text_format(run, "would be %s", bare(run, after));
    case CHANGE_REMOVE:
        return made ? "removed" : "would be removed";
    case CHANGE_PURGE:
        return made ? "purged" : "would be purged";
    case CHANGE_PASSWORD:
        return made ? "changed " SECRET_MASK " to " SECRET_MASK : "would change";
    case CHANGE_RUN:
        return made ? "executed successfully" : would_run(run, detail);
    case CHANGE_LOG:
        return made ? text_format(run, "defined '%s' as %s", property, quoted(run, after))
                    : text_format(run, "would log %s", quoted(run, after));
    case CHANGE_UNKNOWN:
        return text_format(run, "may change; that cannot be known until %s", bare(run, detail));
    case CHANGE_BY_MODULE:
        if (made)
            return detail.text.ptr ? bare(run, detail) : "changed";
        return text_format(run, "would change from %s to %s", bare(run, before), bare(run, after));
    }
    return made ? text_format(run, "%s changed %s to %s", property, quoted(run, before), quoted(run, after))
                : text_format(run, "would change from %s to %s", quoted(run, before), quoted(run, after));
}

const char *change_difference(Run *run, const Change *change)
{
    if (change->before.hiding != HIDING_NONE || change->after.hiding != HIDING_NONE)
        return text_format(run, "%s differs", change->property);
    return text_format(run, "%s is %s, not %s", change->property, quoted(run, change->before),
                       quoted(run, change->after));
}

bool changes_are_alike(const ChangeList *a, const ChangeList *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(a->items[i].property, b->items[i].property) != 0 ||
            !str_equal(a->items[i].before.text, b->items[i].before.text))
            return false;
    return true;
}
