#include "ruby/request.h"

#include "base/dialect.h"
#include "base/log.h"
#include "base/span.h"
#include "facts/facts.h"
#include "lang/modules.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

Value ruby_tuple(Run *run, const Value *items, size_t count)
{
    Array *array = NEW(run, Array);
    *array = (Array){.items = NEW_ARRAY(run, Value, count), .count = count, .capacity = count};
    for (size_t i = 0; i < count; i++)
        array->items[i] = items[i];
    return value_array(array);
}

Value ruby_strings(Run *run, const StrList *list)
{
    Array *array = NEW(run, Array);
    FOR_EACH (item, list)
        vec_push(run, array, value_string(*item));
    return value_array(array);
}

StrList ruby_string_list(Run *run, Value value)
{
    StrList list = {0};
    FOR_EACH (item, value.array)
        vec_push(run, &list, item->string);
    return list;
}

static bool is_string_list(Value value)
{
    if (value.kind != VALUE_ARRAY)
        return false;
    FOR_EACH (item, value.array)
        if (item->kind != VALUE_STRING)
            return false;
    return true;
}

static bool fits_letter(Value value, char letter)
{
    if (value.kind == VALUE_UNDEF && isupper((unsigned char)letter))
        return true;
    switch (tolower((unsigned char)letter)) {
    case 's':
        return value.kind == VALUE_STRING;
    case 'i':
        return value.kind == VALUE_INTEGER;
    case 'b':
        return value.kind == VALUE_BOOLEAN;
    case 'a':
        return value.kind == VALUE_ARRAY;
    case 'l':
        return is_string_list(value);
    case 'h':
        return value.kind == VALUE_HASH;
    default:
        return true;
    }
}

bool ruby_has_shape(Value value, const char *shape)
{
    if (value.kind != VALUE_ARRAY || value.array->count != strlen(shape))
        return false;
    for (size_t i = 0; shape[i]; i++)
        if (!fits_letter(value.array->items[i], shape[i]))
            return false;
    return true;
}

static int fail_shape(Run *run)
{
    return error_set(run, NO_POS, "the module's Ruby gave a value of the wrong kind");
}

int ruby_expect_rows(Run *run, Value value, const char *shape)
{
    if (value.kind != VALUE_ARRAY)
        return fail_shape(run);
    FOR_EACH (row, value.array)
        if (!ruby_has_shape(*row, shape))
            return fail_shape(run);
    return 0;
}

static const RubyService *find_service_in(const RubyService *table, Str name)
{
    for (const RubyService *service = table; service->name; service++)
        if (str_is(name, service->name))
            return service;
    return NULL;
}

static const RubyService *find_service(const RubyRequest *request, Str name)
{
    const RubyService *service =
        find_service_in(ruby_common_services, name) ?: find_service_in(ruby_data_type_services, name);
    for (const RubyService *const *table = request->services; !service && table && *table; table++)
        service = find_service_in(*table, name);
    return service;
}

static int serve(Run *run, RubyHelper *ruby, const RubyRequest *request, const Array *call, Value *ret_value)
{
    Str name = call->items[1].string;
    const RubyService *service = find_service(request, name);
    if (!service)
        return error_unsupported(run, NO_POS, "'%.*s' is not available here to the Ruby in '%s'",
                                 STR_ARG(name), request->file);
    SPAN(.kind = SPAN_WORK, .name = name, .detail = STR("for Ruby"));
    Array arguments = {.items = call->items + 2, .count = call->count - 2};
    if (!ruby_has_shape(value_array(&arguments), service->shape))
        return error_set(run, NO_POS, "the Ruby in '%s' passed a value of the wrong kind to '%s'",
                         request->file, service->name);
    return service->serve(run, ruby, request, arguments.items, ret_value);
}

static int encode(Run *run, RubyHelper *ruby, Value message)
{
    ruby->outgoing.len = 0;
    return codec_encode(run, &ruby->sent_types, message, &ruby->outgoing);
}

/* Leaves the answer to the helper's call in ruby->outgoing. */
static int answer(Run *run, RubyHelper *ruby, const RubyRequest *request, const Array *call)
{
    Value result = UNDEF;
    if (serve(run, ruby, request, call, &result) >= 0 &&
        encode(run, ruby, TUPLE(run, value_text("ok"), result)) >= 0)
        return 0;
    if (ruby->fatal)
        return -1;
    const Error *error = error_take(run);
    vec_push(run, &ruby->sent_errors, error);
    /* Ruby can rescue neither. The error comes back by its handle, so it keeps its own kind. */
    bool is_final = error->unsupported || facts_blames_broken_file(ruby->facts, error) ||
                    (ruby->flushed_facts && facts_blames_broken_file(ruby->flushed_facts, error));
    return encode(run, ruby,
                  TUPLE(run, value_text("error"), value_string(error_message(run, error)), value_text(""),
                        value_boolean(is_final), value_integer((int64_t)ruby->sent_errors.count - 1)));
}

static int raise_from_ruby(Run *run, RubyHelper *ruby, const RubyRequest *request, const Value *fields)
{
    if (fields[4].kind == VALUE_INTEGER && (uint64_t)fields[4].integer < ruby->sent_errors.count) {
        run->error = ruby->sent_errors.items[fields[4].integer];
        return -1;
    }
    Str message = str_trim(fields[1].string);
    Str place = fields[2].string.len > 0 ? fields[2].string : str_from(request->file);
    error_raise(run, (Error){.unsupported = fields[3].boolean}, NO_POS, "%.*s (in %.*s)", STR_ARG(message),
                STR_ARG(place));
    return -1;
}

static int64_t timeout_seconds(const RubyRequest *request)
{
    int64_t seconds;
    if (str_to_int(str_from(getenv("AGENT_RUBY_TIMEOUT")), 10, &seconds) && seconds > 0 &&
        seconds < INT32_MAX)
        return seconds;
    return request->runs_provider ? RUBY_PROVIDER_TIMEOUT_SECONDS : RUBY_TIMEOUT_SECONDS;
}

static bool is_message(Value message, const char *kind)
{
    return message.kind == VALUE_ARRAY && message.array->count >= 2 &&
           message.array->items[0].kind == VALUE_STRING && str_is(message.array->items[0].string, kind);
}

/* Sends ruby->outgoing, and serves the helper's calls until it answers. A failure leaves no way to go on. */
static int converse(Run *run, RubyHelper *ruby, const RubyRequest *request, Value *ret_answer)
{
    int64_t patience_ms = timeout_seconds(request) * 1000;
    for (;;) {
        Str bytes;
        Value message;
        arena_safe_point(run);
        TRY(ruby_process_send(run, &ruby->process, buf_str(&ruby->outgoing), &patience_ms));
        TRY(ruby_process_receive(run, &ruby->process, &patience_ms, &bytes));
        TRY(codec_decode(run, &ruby->sent_types, bytes, &message));
        if (is_message(message, "ok") || (is_message(message, "error") && ruby_has_shape(message, "sssbI"))) {
            *ret_answer = message;
            return 0;
        }
        if (!is_message(message, "call") || message.array->items[1].kind != VALUE_STRING)
            return fail_shape(run);
        TRY(answer(run, ruby, request, message.array));
    }
}

/* Ends the helper for the rest of the run. The innermost request is the one to name. */
static int give_up(Run *run, RubyHelper *ruby, const RubyRequest *request)
{
    if (ruby->fatal)
        return -1;
    ruby_process_stop(&ruby->process);
    if (run->error->errnum == ETIMEDOUT)
        (void)error_set(run, NO_POS, "Ruby hangs: no answer in %lld s", (long long)timeout_seconds(request));
    (void)error_wrap(run, NO_POS, "cannot run '%s'", request->file);
    Str printed = ruby_process_take_printed(run, &ruby->process), lead, rest;
    /* The rest of a crash report is the interpreter's memory map. */
    str_cut(printed, STR("\n\n"), &lead, &rest);
    if (lead.len > 0)
        error_add_note(run, NO_POS, "%.*s", STR_ARG(lead));
    ruby->fatal = run->error;
    return -1;
}

static int exchange(Run *run, RubyHelper *ruby, const RubyRequest *request, Value *ret_value)
{
    Array call = *TUPLE(run, value_text("call"), value_text(request->name)).array;
    if (request->arguments.kind == VALUE_ARRAY)
        FOR_EACH (argument, request->arguments.array)
            vec_push(run, &call, *argument);
    TRY(encode(run, ruby, value_array(&call)));

    Value reply;
    vec_push(run, &ruby->frames, request);
    int result = converse(run, ruby, request, &reply);
    ruby->frames.count--;
    if (result < 0)
        return give_up(run, ruby, request);

    Str printed = ruby_process_take_printed(run, &ruby->process);
    if (printed.len > 0)
        log_warning(run, "%s printed: %.*s", request->file, STR_ARG(printed));
    if (!is_message(reply, "ok"))
        return raise_from_ruby(run, ruby, request, reply.array->items);
    if (request->answer_shape && !ruby_has_shape(reply.array->items[1], request->answer_shape))
        return error_set(run, NO_POS, "the Ruby in '%s' gave a value of the wrong kind", request->file);
    *ret_value = reply.array->items[1];
    return 0;
}

static bool log_shows_debug(const Run *run)
{
    if (run->log)
        FOR_EACH (sink, &run->log->sinks)
            if (sink->least == LOG_AT_DEBUG)
                return true;
    return false;
}

static Value dialect_value(Run *run)
{
    Hash *behaviours = NEW(run, Hash);
    for (Behaviour behaviour = 0; behaviour < BEHAVIOUR_COUNT; behaviour++)
        hash_set(run, behaviours, value_string(str_lower(run, str_from(dialect_behaviour_name(behaviour)))),
                 value_boolean(dialect_has(run, behaviour)));
    return TUPLE(run, value_text(dialect_of(run)->puppet), value_hash(behaviours));
}

static int start(Run *run, RubyHelper *ruby, const RubyRequest *first)
{
    SPAN(.kind = SPAN_RUBY_START, .name = STR("starting Ruby"));
    ModuleList modules;
    TRY(modules_list(run, ruby->modules, &modules));
    Hash *folders = NEW(run, Hash);
    FOR_EACH (module, &modules)
        hash_set_text(run, folders, (*module)->name, value_text((*module)->path));

    log_debug(run, "Starting Ruby for %s", first->file);
    if (ruby_process_start(run, &ruby->process) < 0)
        return give_up(run, ruby, first);
    ruby->outgoing = (Buf){.run = run};
    RubyRequest request = {.name = "start",
                           .arguments = TUPLE(run, value_hash(folders), value_hash(ruby->settings),
                                              value_boolean(log_shows_debug(run)), dialect_value(run)),
                           .file = first->file};
    Value nothing;
    return exchange(run, ruby, &request, &nothing);
}

int ruby_request(Run *run, RubyHelper *ruby, const RubyRequest *request, Value *ret_value)
{
    if (ruby->fatal)
        return error_set(run, NO_POS, "cannot run '%s' after an earlier failure: %.*s", request->file,
                         STR_ARG(error_message(run, ruby->fatal)));
    if (ruby->frames.count >= RUBY_NESTING_MAX)
        return error_set(run, NO_POS, "calls into Ruby nest more than %d deep (in %s)", RUBY_NESTING_MAX,
                         request->file);
    if (ruby->process.pid == 0)
        TRY(start(run, ruby, request));
    SPAN(.kind = SPAN_RUBY, .name = str_from(request->file), .detail = str_from(request->name));
    int result = exchange(run, ruby, request, ret_value);
    spawn_note_turn();
    return result;
}
