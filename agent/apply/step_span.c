#include "apply/step_span.h"
#include "base/buf.h"

static Str class_of(const Resource *resource)
{
    return (resource_class(resource) ?: resource)->title;
}

SpanTerms step_span(const Resource *resource, const char *part)
{
    return (SpanTerms){.kind = SPAN_STEP,
                       .type = resource->type,
                       .name = resource->title,
                       .detail = str_from(part),
                       .class = class_of(resource),
                       .pos = resource->pos,
                       .runs_commands = str_is(resource->type, "Exec")};
}

void sharers_add(Sharers *sharers, const Resource *resource)
{
    Str class = class_of(resource);
    sharers->class = sharers->count == 0 || str_equal(class, sharers->class) ? class : STR("");
    if (sharers->count < COUNT_OF(sharers->first))
        sharers->first[sharers->count] = resource;
    sharers->count++;
}

SpanTerms sharers_span(Run *run, const Sharers *sharers, const char *work)
{
    if (sharers->count == 1)
        return step_span(sharers->first[0], work);
    Buf name = {.run = run};
    buf_printf(&name, "%s of %zu steps", work, sharers->count);
    for (size_t i = 0; i < MIN_OF(sharers->count, COUNT_OF(sharers->first)); i++) {
        buf_add_text(&name, i ? ", " : ": ");
        buf_add(&name, sharers->first[i]->type);
        buf_add_char(&name, '[');
        buf_add(&name, sharers->first[i]->title);
        buf_add_char(&name, ']');
    }
    if (sharers->count > COUNT_OF(sharers->first))
        buf_add_text(&name, ", ...");
    return (SpanTerms){.kind = SPAN_SHARED, .name = buf_str(&name), .class = sharers->class};
}
