#include "types/file/fragments.h"

#include "base/buf.h"
#include "base/json.h"

#include <ctype.h>
#include <stdlib.h>

/* With 17, Jansson writes 0.1 as 0.10000000000000001. Any number that was typed with 15 digits survives. */
#define REAL_DIGITS 15

static bool as_number(Str text, int64_t *ret_number)
{
    return text.len > 0 && isdigit((unsigned char)text.ptr[0]) && str_to_int(text, 10, ret_number);
}

static int compare_texts(Str a, Str b, bool numeric)
{
    int64_t x = 0, y = 0;
    bool a_is_number = numeric && as_number(a, &x), b_is_number = numeric && as_number(b, &y);
    if (a_is_number && b_is_number)
        return (x > y) - (x < y);
    return a_is_number != b_is_number ? b_is_number - a_is_number : str_compare(a, b);
}

static int compare_fragments(const void *left, const void *right, void *numeric)
{
    const Fragment *a = left, *b = right;
    int by_order = compare_texts(a->order, b->order, *(bool *)numeric);
    return by_order != 0 ? by_order : compare_texts(a->name, b->name, *(bool *)numeric);
}

static void add_new_items(json_t *array, const json_t *items)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        size_t at = 0;
        while (at < json_array_size(array) &&
               !json_equal(json_array_get(array, at), json_array_get(items, i)))
            at++;
        if (at == json_array_size(array))
            json_array_append(array, json_array_get(items, i));
    }
}

/* Jansson has limited the depth. */
static int merge(Run *run, json_t *into, json_t *from, const char *name, bool force)
{
    if (json_is_array(into) && json_is_array(from)) {
        add_new_items(into, from);
        return 0;
    }
    if (!json_is_object(into) || !json_is_object(from)) {
        if (force || json_equal(into, from))
            return 0;
        return error_set(run, NO_POS,
                         "an earlier fragment has another value for %s; set force to keep that one", name);
    }
    const char *key;
    json_t *value;
    json_object_foreach (from, key, value) {
        json_t *earlier = json_object_get(into, key);
        if (earlier)
            TRY(merge(run, earlier, value, text_format(run, "'%s'", key), force));
        else
            json_object_set(into, key, value);
    }
    return 0;
}

static int join_json(Run *run, const FragmentList *fragments, const Joining *joining, Str *ret_text)
{
    bool listed = str_starts_with(joining->format, STR("json-array"));
    json_auto_t *whole = listed ? json_array() : NULL;
    FOR_EACH (fragment, fragments) {
        json_error_t fault;
        json_auto_t *part =
            json_loadb(str_c(run, fragment->text), fragment->text.len, JSON_DECODE_ANY, &fault);
        if (!part)
            return error_set(run, NO_POS, "the fragment '%.*s' is not JSON: line %d: %s",
                             STR_ARG(fragment->name), fault.line, fault.text);
        if (listed)
            json_array_append(whole, part);
        else if (!whole)
            whole = json_incref(part);
        else if (merge(run, whole, part, "the whole", joining->force) < 0)
            return error_wrap(run, NO_POS, "cannot merge the fragment '%.*s'", STR_ARG(fragment->name));
    }
    size_t layout = str_ends_with(joining->format, STR("pretty")) ? JSON_INDENT(2) : JSON_COMPACT;
    *ret_text = whole ? json_to_str(run, whole, layout | JSON_REAL_PRECISION(REAL_DIGITS)) : STR("{}");
    return 0;
}

int fragments_join(Run *run, FragmentList *fragments, const Joining *joining, Str *ret_text)
{
    bool numeric = joining->numeric;
    if (fragments->count > 1)
        qsort_r(fragments->items, fragments->count, sizeof(Fragment), compare_fragments, &numeric);
    if (!str_is(joining->format, "plain"))
        return join_json(run, fragments, joining, ret_text);

    Buf out = {.run = run};
    FOR_EACH (fragment, fragments) {
        buf_add(&out, fragment->text);
        bool is_ended = str_ends_with(fragment->text, STR("\n")) ||
                        (joining->blank_line_is_newline && str_contains(fragment->text, STR("\n\n")));
        if (joining->ensure_newline && !is_ended)
            buf_add_char(&out, '\n');
    }
    *ret_text = buf_str(&out);
    return 0;
}
