/* To add a new key or item is cheap for any value (lang/extend.h). To replace a key, or to add to a string,
 * would change what an older value sees. That is done in place only when no older value is left.
 *
 * A round that ends in such a sum copies the memo, and so makes a value that only `reduce` has. The next
 * round gets it as a parameter. It stays the sole copy for as long as that variable is only glanced at, as in
 * `$memo[$key]`. If it still is when a round ends in another sum, that one changes it.
 *
 * What must stay true:
 *   - Every read of a variable calls memo_note_read. A late value copies variables without reading them, so
 *     nothing is changed in place once there can be one.
 *   - Nothing of the lambda is evaluated after its result. */
#include "catalog/eval/memo.h"

#include "catalog/eval/evaluate.h"
#include "lang/extend.h"

void memo_open(Compiler *compiler, Memo *memo, const Lambda *lambda)
{
    *memo = (Memo){.outer = compiler->memo, .lambda = lambda};
    compiler->memo = memo;
}

void memo_close(Compiler *compiler)
{
    compiler->memo = compiler->memo->outer;
}

static bool ends_in(const Node *body, const Node *node)
{
    while (body && body != node) {
        if (body->kind == NODE_BLOCK) {
            body = body->items.count ? body->items.items[body->items.count - 1] : NULL;
        } else if (body->kind == NODE_IF) {
            if (ends_in(body->conditional.then, node))
                return true;
            body = body->conditional.otherwise;
        } else {
            if (body->kind == NODE_CASE || body->kind == NODE_SELECTOR)
                FOR_EACH (option, &body->choice.options)
                    if (ends_in(option->body, node))
                        return true;
            return false;
        }
    }
    return body != NULL;
}

bool memo_is_result(const Compiler *compiler, const Node *node)
{
    return compiler->memo && ends_in(compiler->memo->lambda->body, node);
}

static bool has_made(const Memo *memo, Value value)
{
    if (value.kind != memo->made.kind)
        return false;
    return value.kind == VALUE_HASH ? value.hash == memo->made.hash
                                    : value.kind == VALUE_STRING && value.string.ptr == memo->made.string.ptr;
}

void memo_note_read(Compiler *compiler, Value value)
{
    for (Memo *memo = compiler->memo; memo; memo = memo->outer)
        if (has_made(memo, value))
            memo->is_sole = false;
}

int memo_glance(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Memo *memo = scope->compiler->memo;

    if (!memo || node->kind != NODE_VARIABLE)
        return evaluate(run, scope, node, ret_value);
    bool was_sole = memo->is_sole;
    TRY(scope_read(run, scope, node->name, node->pos, ret_value));
    memo->is_sole = was_sole;
    return 0;
}

static bool may_change(const Compiler *compiler, Value value)
{
    const Memo *memo = compiler->memo;

    /* As an item of `*$rest`, the memo can be kept without a read of its own. */
    return memo->is_sole && has_made(memo, value) && !compiler->has_registered &&
           !memo->lambda->parameters.items[0].captures_rest;
}

Hash *memo_add_entries(Run *run, Compiler *compiler, const Hash *base, const Hash *more)
{
    Memo *memo = compiler->memo;
    Hash *sum = (Hash *)base;

    if (may_change(compiler, value_hash(base))) {
        running_check_replace(run, &memo->as_parameter, more);
        running_check_replace(run, &memo->as_result, more);
    } else if (hash_overlaps(base, more)) {
        sum = hash_copy(run, base);
    } else {
        return hash_extended(run, base, more);
    }
    FOR_EACH (entry, more)
        hash_set(run, sum, entry->key, entry->value);
    memo->made = value_hash(sum);
    memo->is_sole = true;
    return sum;
}

Str memo_add_text(Run *run, Compiler *compiler, Str base, Str more)
{
    Memo *memo = compiler->memo;

    /* A slice may start where the whole does. */
    if (!may_change(compiler, value_string(base)) || base.len != memo->text.len) {
        memo->text = (Buf){.run = run};
        buf_reserve(&memo->text, base.len + more.len);
        buf_add(&memo->text, base);
    }
    buf_add(&memo->text, more);
    memo->made = value_string(buf_str(&memo->text));
    memo->is_sole = true;
    return memo->made.string;
}

bool memo_fits(Run *run, Compiler *compiler, const Node *written, const DataType *type, Value value)
{
    Memo *memo = compiler->memo;

    if (memo && written == memo->lambda->return_type)
        return running_check_passes(run, &memo->as_result, type, value);
    return memo && memo->lambda->parameters.count && written == memo->lambda->parameters.items[0].type &&
           running_check_passes(run, &memo->as_parameter, type, value);
}

void memo_forget_checks(Compiler *compiler)
{
    for (Memo *memo = compiler->memo; memo; memo = memo->outer)
        memo->as_parameter = memo->as_result = (RunningCheck){0};
}
