#include "catalog/eval/late.h"

#include "base/log.h"
#include "base/secrets.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/late_survey.h"
#include "catalog/eval/parameters.h"
#include "catalog/eval/registry.h"
#include "lang/object.h"
#include "lang/value_json.h"
#include "sys/content.h"

typedef struct Expectation {
    Scope *scope;
    const Parameter *parameter;
    Str callee;
} Expectation;

typedef struct Late {
    const Node *node;
    Scope *scope;
    Locals locals; /* As they were. */
    Map sight;
    LateSources sources;
    Array ingredients;
    VEC(Expectation) expectations;
    RegistryView *view; /* While it is evaluated. */
    bool is_known;
    Value value;
} Late;

typedef struct LateState {
    Map values;    /* From the address of a Deferred's attributes to its Late. No manifest can forge that. */
    Survey *trial; /* Of the expression that may turn out to be late; or NULL. */
    Late *evaluated; /* Whose turn has come; or NULL. */
    const Registration *lacking;
} LateState;

static LateState *state_of(Run *run, Compiler *compiler)
{
    return compiler->late = compiler->late ?: NEW(run, LateState);
}

static Str key_of(const Value *deferred)
{
    return (Str){(const char *)&deferred->hash, sizeof(const Hash *)};
}

static Late *late_of(const Compiler *compiler, Value value)
{
    return value.kind == VALUE_DEFERRED && compiler->late ? map_get(&compiler->late->values, key_of(&value))
                                                          : NULL;
}

bool late_is(const Compiler *compiler, Value value)
{
    return late_of(compiler, value) != NULL;
}

static void add_once(Run *run, RegistrationList *list, Registration *registration)
{
    FOR_EACH (known, list)
        if (*known == registration)
            return;
    vec_push(run, list, registration);
}

void late_add_sources(Run *run, const Compiler *compiler, Value value, RegistrationList *sources)
{
    const Late *late = late_of(compiler, value);
    if (late) {
        FOR_EACH (source, &late->sources)
            add_once(run, sources, source->registration);
    } else if (compiler->late && value.kind == VALUE_ARRAY) {
        FOR_EACH (item, value.array)
            late_add_sources(run, compiler, *item, sources);
    }
}

bool late_holds(Run *run, const Compiler *compiler, Value value)
{
    RegistrationList sources = {0};
    late_add_sources(run, compiler, value, &sources);
    return sources.count > 0;
}

void late_expect(Run *run, Scope *scope, Value late, const Parameter *parameter, Str callee)
{
    vec_push(run, &late_of(scope->compiler, late)->expectations, (Expectation){scope, parameter, callee});
}

/* When its turn has come. */

/* No hieradata can convert it, so text is Sensitive where the parameter asks for that. */
static int meet(Run *run, const Expectation *expected, Value *value)
{
    if (parameter_check(run, expected->scope, expected->parameter, *value, expected->callee) == 0)
        return 0;
    const Error *error = error_take(run);
    Value hidden = {.kind = VALUE_SENSITIVE, .sensitive = value};
    if (parameter_check(run, expected->scope, expected->parameter, hidden, expected->callee) == 0) {
        *value = value_sensitive(run, *value);
        return 0;
    }
    run->error = error;
    return -1;
}

static bool reads_secret(const Late *late)
{
    FOR_EACH (source, &late->sources)
        if (source->shows_output && source->registration->is_secret)
            return true;
    return false;
}

/* An error may quote a part of the output, or the output in another form, and no mask would know that. */
static int fail_discreetly(Run *run, const Late *late)
{
    if (!reads_secret(late))
        return -1;
    SourcePos pos = error_pos(error_take(run));
    return error_set(
        run, pos.source ? pos : late->node->pos,
        "this cannot be worked out; the reason is not shown, since it may quote a secret output");
}

static Str hide_all(UNUSED Run *run, UNUSED Str text)
{
    return STR(SECRET_MASK);
}

static int evaluate_again(Run *run, LateState *state, Late *late)
{
    Scope *scope = late->scope;
    size_t resource_count = scope->compiler->catalog.resources.count;
    Locals locals = scope->locals;
    Late *outer = state->evaluated;
    Frame own = {.outer = late->locals.frame};
    late->view = registry_view(run, &late->sight);
    state->evaluated = late;
    scope->locals = (Locals){.frame = &own, .groups = late->locals.groups};
    /* What notice() and its like are given may be made of the secret too. */
    Log *log = run->log && reads_secret(late) ? run->log : &(Log){0};
    Str (*filter)(Run * run, Str text) = log->filter;
    log->filter = hide_all;
    int result = evaluate(run, scope, late->node, &late->value);
    log->filter = filter;
    scope->locals = locals;
    state->evaluated = outer;

    const RegistryView *view = late->view;
    late->view = NULL;
    if (registry_view_check(run, view, late->node->pos, &state->lacking) < 0 || result < 0)
        return state->lacking ? -1 : fail_discreetly(run, late);
    if (scope->compiler->catalog.resources.count > resource_count)
        return error_set(run, late->node->pos, "what uses a registered value cannot declare resources");
    return 0;
}

static int refuse_misfit(Run *run, const Late *late, const Expectation *expected)
{
    if (!reads_secret(late))
        return error_place(run, late->node->pos);
    error_take(run);
    return error_set(run, late->node->pos,
                     "%.*s: what is made of a secret output does not fit the type of the parameter '%.*s'",
                     STR_ARG(expected->callee), STR_ARG(expected->parameter->name));
}

static int force(Run *run, LateState *state, Late *late)
{
    if (late->is_known)
        return 0;
    FOR_EACH (source, &late->sources) {
        RegistrationState known = source->registration->state;
        if (known != REGISTRATION_RAN && known != REGISTRATION_NOT_RUN)
            return registry_refuse_lacking(run, state->lacking = source->registration, late->node->pos);
    }
    TRY(evaluate_again(run, state, late));
    FOR_EACH (expected, &late->expectations)
        if (meet(run, expected, &late->value) < 0)
            return refuse_misfit(run, late, expected);
    late->is_known = true;
    return 0;
}

static bool holds_text(Value value, Str text)
{
    if (value.kind == VALUE_ARRAY)
        FOR_EACH (item, value.array)
            if (holds_text(*item, text))
                return true;
    if (value.kind == VALUE_HASH)
        FOR_EACH (entry, value.hash)
            if (holds_text(entry->value, text))
                return true;
    return value.kind == VALUE_STRING && str_equal(value.string, text);
}

/* Whether the compile knew the word, or the value of this NAME=value, so that it tells nothing of an output.
 */
static bool was_known(const Late *late, Str word)
{
    Value known = value_array(&late->ingredients);
    Str setting;
    return holds_text(known, word) ||
           (str_cut(word, STR("="), &(Str){0}, &setting) && setting.len > 0 && holds_text(known, setting));
}

/* A Sensitive makes a secret of each string in it, and the other words of a command are none. */
static Value hide(Run *run, const Late *late, Value value, bool is_item)
{
    if (value.kind == VALUE_UNDEF || value.kind == VALUE_SENSITIVE ||
        (is_item && value.kind == VALUE_STRING && was_known(late, value.string) &&
         !secrets_found_in(run, value.string)))
        return value;
    if (value.kind != VALUE_ARRAY)
        return value_sensitive(run, value);
    Array *items = NEW(run, Array);
    FOR_EACH (item, value.array)
        vec_push(run, items, hide(run, late, *item, true));
    return value_array(items);
}

int late_test(Run *run, Compiler *compiler, Value deferred, Value *ret_value)
{
    Late *late = late_of(compiler, deferred);
    compiler->late->lacking = NULL;
    TRY(force(run, compiler->late, late));
    *ret_value = late->value;
    return 0;
}

int late_resolve(Run *run, Compiler *compiler, Value deferred, Value *ret_value)
{
    const Late *late = late_of(compiler, deferred);
    TRY(late_test(run, compiler, deferred, ret_value));
    if (reads_secret(late))
        *ret_value = hide(run, late, *ret_value, false);
    return 0;
}

void late_forget(Compiler *compiler)
{
    if (compiler->late)
        FOR_EACH (entry, &compiler->late->values)
            ((Late *)entry->value)->is_known = false;
}

const Registration *late_take_lacking(Compiler *compiler)
{
    const Registration *lacking = compiler->late ? compiler->late->lacking : NULL;
    if (lacking)
        compiler->late->lacking = NULL;
    return lacking;
}

/* Reading. */

static int refuse_read(Run *run, const LateState *state)
{
    if (state->trial)
        state->trial->refused_reads++;
    return error_set(run, NO_POS,
                     "a registered value is known only once its command has run, and this must be known "
                     "before the first step");
}

int late_read_registered(Run *run, Scope *scope, Value *ret_value)
{
    const LateState *state = state_of(run, scope->compiler);
    if (state->evaluated) {
        *ret_value = registry_view_value(state->evaluated->view);
        return 0;
    }
    if (state->trial)
        state->trial->reads_registered = true;
    return refuse_read(run, state);
}

int late_read(Run *run, Compiler *compiler, Value deferred, Value *ret_value)
{
    LateState *state = compiler->late;
    Late *late = late_of(compiler, deferred);
    if (state->evaluated) {
        TRY(force(run, state, late));
        *ret_value = late->value;
        return 0;
    }
    if (state->trial) {
        vec_push(run, &state->trial->ingredients, deferred);
        FOR_EACH (source, &late->sources)
            late_sources_add(run, &state->trial->sources, *source);
    }
    return refuse_read(run, state);
}

/* During the compile. */

/* The frames of lambdas end with their calls. */
static Frame *copy_frames(Run *run, const Frame *frame)
{
    Frame *first = NULL;
    for (Frame **link = &first; frame; frame = frame->outer, link = &(*link)->outer) {
        *link = NEW(run, Frame);
        FOR_EACH (binding, frame)
            frame_add(run, *link, *binding);
    }
    return first;
}

/* A pack is unpacked in another folder each time. */
static int digest_ingredients(Run *run, const Compiler *compiler, const Array *ingredients, Value *ret_text)
{
    const Site *site = compiler->site;
    json_auto_t *json = NULL;
    TRY(value_to_json(run, value_array(ingredients), JSON_STYLE_RICH, &json));
    Str text = json_to_str(run, json, JSON_COMPACT);
    /* A digest that is printed would let a secret be guessed. */
    if (compiler->input->keeps_deferred)
        text = secrets_mask(run, text);
    Digest digest =
        digest_of_text(site->folder ? str_replace(run, text, str_from(site->folder), STR("\n")) : text);
    *ret_text = value_text(digest_text(run, &digest));
    return 0;
}

/* Deferred('registered', [NAMES, DIGEST]). Plans and the alarm compare it as they do any value. A Sensitive
 * among its arguments tells, before the first step, that what it goes into is not to be shown. */
static int describe(Run *run, const Compiler *compiler, const Survey *survey, Value *ret_deferred)
{
    Array *names = NEW(run, Array), *arguments = NEW(run, Array);
    bool is_secret = value_holds_sensitive(value_array(&survey->ingredients));
    FOR_EACH (source, &survey->sources) {
        const Resource *step = source->registration->step;
        vec_push(run, names, value_string(source->registration->name));
        is_secret |= source->shows_output && step && value_is_true(resource_get(step, "secret"));
    }
    Value digest;
    TRY(digest_ingredients(run, compiler, &survey->ingredients, &digest));
    vec_push(run, arguments, value_array(names));
    vec_push(run, arguments, is_secret ? value_sensitive(run, digest) : digest);
    *ret_deferred = object_new(run, VALUE_DEFERRED,
                               value_pair(run, value_text(REGISTERED), value_array(arguments)).array);
    return 0;
}

static bool awaits_a_step(const LateSources *sources)
{
    FOR_EACH (source, sources)
        if (source->registration->step)
            return true;
    return false;
}

static int put_off(Run *run, Scope *scope, const Node *node, const Survey *survey, Value *ret_value)
{
    LateState *state = scope->compiler->late;
    Late *late = NEW(run, Late);
    *late = (Late){.node = node,
                   .scope = scope,
                   .locals = {.frame = copy_frames(run, scope->locals.frame), .groups = scope->locals.groups},
                   .sight = survey->sight,
                   .sources = survey->sources,
                   .ingredients = survey->ingredients};
    FOR_EACH (source, &late->sources)
        if (!source->registration->step && source->registration->state == REGISTRATION_PENDING)
            return compiler_fail_again(run, scope->compiler, node->pos, source->registration->name);
    if (!awaits_a_step(&late->sources)) {
        TRY(force(run, state, late));
        *ret_value = late->value;
        return 0;
    }
    if (describe(run, scope->compiler, survey, ret_value) < 0)
        return error_place(run, node->pos);
    map_set(run, &state->values, str_copy(run, key_of(ret_value)), late);
    return 0;
}

int late_evaluate(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    LateState *state = scope->compiler->has_registered ? state_of(run, scope->compiler) : NULL;
    /* A part of a late expression makes the whole of it late. */
    if (!state || state->trial || state->evaluated)
        return evaluate(run, scope, node, ret_value);

    Survey survey = {0};
    state->trial = &survey;
    int result = evaluate(run, scope, node, ret_value);
    if (survey.refused_reads > 0) {
        error_take(run);
        result = late_survey(run, scope, node, &survey);
    }
    state->trial = NULL;
    return result < 0 || survey.refused_reads == 0 ? result : put_off(run, scope, node, &survey, ret_value);
}

int late_evaluate_attribute(Run *run, Scope *scope, const Operation *operation, Value *ret_value)
{
    bool can_wait = scope->compiler->has_registered && !operation->is_splat &&
                    !schema_param(&metaparameters, operation->name);
    return (can_wait ? late_evaluate : evaluate)(run, scope, operation->value, ret_value);
}
