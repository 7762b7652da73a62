#include "apply/plan/plan.h"
#include "base/buf.h"

Plan *plan_new(Run *run)
{
    Plan *plan = NEW(run, Plan);
    plan->memory = run;
    return plan;
}

void plan_set(Plan *plan, PlanPart part, Str subject, Str aspect, Str value)
{
    Run *run = plan->memory;
    if (!map_has(&plan->parts[part], subject))
        map_set(run, &plan->parts[part], str_copy(run, subject), NEW(run, Aspects));
    Str *copy = NEW(run, Str);
    *copy = str_copy(run, value);
    map_set(run, map_get(&plan->parts[part], subject), str_copy(run, aspect), copy);
}

const Aspects *plan_subject(const Plan *plan, PlanPart part, Str subject)
{
    return map_get(&plan->parts[part], subject);
}

const Str *plan_get(const Plan *plan, PlanPart part, Str subject, Str aspect)
{
    const Aspects *aspects = plan_subject(plan, part, subject);
    return aspects ? map_get(aspects, aspect) : NULL;
}

/* A packed plan is numbers and texts. A number ends with a colon, and a text follows its size. Each subject
 * is its part's number, its name, the count of its aspects, and then the name and value of each. */

static void add_text(Buf *packed, Str text)
{
    buf_printf(packed, "%zu:", text.len);
    buf_add(packed, text);
}

Str plan_pack(Run *run, const Plan *plan)
{
    Buf packed = {.run = run};
    for (size_t part = 0; part < PLAN_PART_COUNT; part++) {
        FOR_EACH (subject, &plan->parts[part]) {
            const Aspects *aspects = subject->value;
            buf_printf(&packed, "%zu:", part);
            add_text(&packed, subject->key);
            buf_printf(&packed, "%zu:", aspects->count);
            FOR_EACH (aspect, aspects) {
                add_text(&packed, aspect->key);
                add_text(&packed, *(const Str *)aspect->value);
            }
        }
    }
    return buf_str(&packed);
}

static bool take_number(Str *rest, size_t *ret_number)
{
    Str digits;
    int64_t number;
    if (!str_cut(*rest, STR(":"), &digits, rest) || !str_to_int(digits, 10, &number) || number < 0)
        return false;
    *ret_number = (size_t)number;
    return true;
}

static bool take_text(Str *rest, Str *ret_text)
{
    size_t size;
    if (!take_number(rest, &size) || size > rest->len)
        return false;
    *ret_text = str_slice(*rest, 0, size);
    *rest = str_skip(*rest, size);
    return true;
}

static bool take_subject(Str *rest, Plan *plan)
{
    size_t part, count;
    Str subject, aspect, value;
    if (!take_number(rest, &part) || part >= PLAN_PART_COUNT || !take_text(rest, &subject) ||
        !take_number(rest, &count))
        return false;
    for (; count > 0; count--) {
        if (!take_text(rest, &aspect) || !take_text(rest, &value))
            return false;
        plan_set(plan, (PlanPart)part, subject, aspect, value);
    }
    return true;
}

int plan_unpack(Run *run, Str packed, Plan **ret_plan)
{
    Plan *plan = plan_new(run);
    while (packed.len)
        if (!take_subject(&packed, plan))
            return error_set(run, NO_POS, "it is damaged");
    *ret_plan = plan;
    return 0;
}
