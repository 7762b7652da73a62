#include "catalog/eval/epp.h"

#include "catalog/eval/call.h"
#include "catalog/eval/embedded.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/parameters.h"
#include "lang/format.h"

int epp_print(Run *run, Compiler *compiler, Value value)
{
    if (!compiler->output)
        return error_set(run, NO_POS, "text can be printed only in a template");
    if (!dialect_has(run, DIALECT_EPP_UNWRAPS_SENSITIVE))
        return format_append(&compiler->output->text, value);
    compiler->output->sensitive |= value.kind == VALUE_SENSITIVE;
    return format_append(&compiler->output->text, value_unwrap(value));
}

static int fill_frame(Run *run, const Template *template, Str name, const Hash *arguments, Frame *frame)
{
    FOR_EACH (entry, arguments) {
        if (entry->key.kind != VALUE_STRING)
            return error_set(run, NO_POS, "the name of a template's argument must be a String, not %s",
                             value_kind_name(entry->key));
        if (!template->has_parameters || parameters_find(&template->parameters, entry->key.string))
            frame_add(run, frame, (Binding){.name = entry->key.string, .value = entry->value});
        else if (entry->value.kind != VALUE_UNDEF)
            return parameters_refuse(run, &template->parameters, entry->key.string, name, NO_POS);
    }
    return 0;
}

int epp_render(Run *run, Scope *scope, const Template *template, Str name, const Hash *arguments,
               bool isolated, Value *ret_value)
{
    Compiler *compiler = scope->compiler;
    EppOutput output = {.text.run = run}, *outer = compiler->output;
    Frame frame = {0};
    Locals saved;
    Value ignored;

    if (arguments)
        TRY(fill_frame(run, template, name, arguments, &frame));
    if (isolated)
        scope = scope_global(scope);

    TRY(call_enter(run, scope, &frame, isolated, &saved));
    compiler->output = &output;
    int result = parameters_bind_by_name(run, scope, &template->parameters, name, NO_POS, false);
    if (result == 0)
        result = evaluate(run, scope, template->body, &ignored);
    compiler->output = outer;
    /* No next() or return() leaves a template. */
    if (compiler->jump.kind != JUMP_BREAK)
        compiler->jump.message = NULL;
    call_leave(scope, saved);
    TRY(result);

    Value text = value_string(buf_str(&output.text));
    *ret_value = output.sensitive ? value_sensitive(run, text) : text;
    return 0;
}

int epp_render_in_scope(Run *run, Scope *scope, const char *path, SourcePos pos, Value *ret_value)
{
    const Template *template;
    Hash arguments = {0};

    if (loader_template(run, scope->compiler, path, &template) < 0)
        return error_place(run, pos);
    FOR_EACH (parameter, &template->parameters) {
        Value value;
        int found = scope_find(run, scope, parameter->name, &value);
        TRY(found);
        if (found)
            hash_set(run, &arguments, value_string(parameter->name), value);
    }
    if (epp_render(run, scope, template, str_from(path), &arguments, false, ret_value) < 0)
        return error_place(run, pos);
    return 0;
}
