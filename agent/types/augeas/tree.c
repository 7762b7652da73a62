#include "types/augeas/tree.h"

#include "base/buf.h"
#include "types/augeas/reach.h"

#include <stdlib.h>

/* Augeas takes and gives texts only as the values of nodes. Its own part of the tree holds them meanwhile. */
#define SCRATCH "/augeas/agent"
#define SCRATCH_TEXT SCRATCH "/text"
#define SCRATCH_TREE SCRATCH "/tree"
#define SCRATCH_MOVING SCRATCH "/moving"
#define SCRATCH_RESULT SCRATCH "/result"
/* Where it tells why a lens failed on a text. */
#define REPORTS "/augeas/text"
#define REPORT REPORTS "//error[message]"

static void close_tree(void *data)
{
    Tree *tree = data;
    tree->library->close(tree->handle);
}

int tree_open(Run *run, const LibAugeas *library, const char *load_path, unsigned flags, Tree **ret_tree)
{
    Tree *tree = NEW(run, Tree);
    flags |= AUG_NO_LOAD | AUG_NO_ERR_CLOSE | AUG_ENABLE_SPAN;
    *tree = (Tree){.library = library, .handle = library->init("/", load_path, flags)};
    if (!tree->handle)
        return error_set(run, NO_POS, "cannot start Augeas");
    run_defer(run, close_tree, tree);
    if (tree_check(run, tree, library->error(tree->handle) == AUG_NOERROR ? 0 : -1) < 0)
        return error_wrap(run, NO_POS, "cannot load Augeas's lenses");
    *ret_tree = tree;
    return 0;
}

bool tree_clear(Tree *tree)
{
    const LibAugeas *aug = tree->library;
    aug->set(tree->handle, "/augeas/context", "/files");
    FOR_EACH (variable, &tree->variables)
        aug->defvar(tree->handle, *variable, NULL);
    tree->variables.count = 0;
    aug->rm(tree->handle, "/*[label() != 'augeas'] | /augeas/files");
    aug->set(tree->handle, "/files", NULL);
    return aug->match(tree->handle, "/*", NULL) == 2 &&
           aug->match(tree->handle, "/augeas/context", NULL) == 1;
}

int tree_check(Run *run, const Tree *tree, int result)
{
    if (result >= 0)
        return result;
    const LibAugeas *aug = tree->library;
    /* Some calls fail and give no reason. */
    if (aug->error(tree->handle) == AUG_NOERROR)
        return error_set(run, NO_POS, "Augeas refused it");
    const char *parts[] = {aug->error_message(tree->handle), aug->error_minor_message(tree->handle),
                           aug->error_details(tree->handle)};
    StrList words = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            vec_push(run, &words, str_trim(str_from(parts[i])));
    bool lacks_lens = aug->error(tree->handle) == AUG_ENOLENS;
    return error_set(run, NO_POS, "%s%s", str_join(run, &words, STR(": ")).ptr,
                     lacks_lens ? "; the usual lenses are in the package augeas-lenses" : "");
}

int tree_match(Run *run, const Tree *tree, const char *path, TextList *ret_paths)
{
    char **matches = NULL;
    int count = tree_check(run, tree, tree->library->match(tree->handle, path, &matches));
    TRY(count);
    TextList paths = {0};
    for (int i = 0; i < count; i++) {
        vec_push(run, &paths, str_c(run, str_from(matches[i])));
        free(matches[i]);
    }
    free((void *)matches);
    *ret_paths = paths;
    return 0;
}

const char *tree_value(Run *run, const Tree *tree, const char *path)
{
    const char *value = NULL;
    return tree->library->get(tree->handle, path, &value) == 1 && value ? str_c(run, str_from(value)) : NULL;
}

const char *tree_label(Run *run, const Tree *tree, const char *path)
{
    const char *label = NULL;
    return tree->library->label(tree->handle, path, &label) == 1 && label ? str_c(run, str_from(label))
                                                                          : NULL;
}

const char *tree_path(Run *run, const Tree *tree, const char *top, const StrList *labels)
{
    Buf path = {.run = run};
    buf_add_text(&path, top);
    FOR_EACH (label, labels) {
        char *escaped = NULL;
        tree->library->escape_name(tree->handle, str_c(run, *label), &escaped);
        const char *name = escaped ? escaped : str_c(run, *label);
        /* Augeas leaves these, which would mean any name and an axis. */
        buf_printf(&path, "/%s%s", name[0] == '*' ? "\\" : "",
                   str_replace(run, str_from(name), STR("::"), STR("\\:\\:")).ptr);
        free(escaped);
    }
    return buf_str(&path).ptr;
}

/* aug_mv frees what is below the destination, even if a variable holds it or it is what moves. aug_rm takes
 * care of the variables. */
int tree_move(Run *run, const Tree *tree, const char *from, const char *to)
{
    const LibAugeas *aug = tree->library;
    TextList sources, destinations;
    TRY(tree_match(run, tree, from, &sources));
    TRY(tree_match(run, tree, to, &destinations));
    if (sources.count == 1 && destinations.count == 1 &&
        !reach_is_below(destinations.items[0], sources.items[0])) {
        from = sources.items[0];
        to = destinations.items[0];
        if (reach_is_below(from, to)) {
            TRY(tree_check(run, tree, aug->mv(tree->handle, from, SCRATCH_MOVING)));
            from = SCRATCH_MOVING;
        }
        TRY(tree_check(run, tree, aug->rm(tree->handle, text_format(run, "%s/*", to))));
    }
    return tree_check(run, tree, aug->mv(tree->handle, from, to));
}

/* Lenses need a last line end, so Augeas gives one to each file that it reads. */
static Str ended(Run *run, Str text)
{
    return str_ends_with(text, STR("\n")) ? text : str_concat(run, text, STR("\n"));
}

/* A message of Augeas's goes on to quote the text or the tree, which may be secret. */
static int report_failure(Run *run, const Tree *tree)
{
    if (tree->library->error(tree->handle) != AUG_NOERROR)
        return tree_check(run, tree, -1);
    Str message = str_from(tree_value(run, tree, REPORT "/message")), cause = {0};
    const char *line = tree_value(run, tree, REPORT "/line"), *column = tree_value(run, tree, REPORT "/char");
    const char *node = tree_value(run, tree, REPORT "/path");
    int64_t offset;
    str_next_line(&message, &cause);
    if (line && str_to_int(str_from(column), 10, &offset))
        return error_set(run, NO_POS, "line %s, column %lld: %.*s", line, (long long)offset + 1,
                         STR_ARG(cause));
    if (!node)
        return error_set(run, NO_POS, "%.*s", STR_ARG(cause));
    /* It puts the file's node before a path that is whole already. */
    size_t last = str_find_last(str_from(node), STR("/files/"));
    return error_set(run, NO_POS, "the lens has no text for %s as the changes leave it",
                     node + (last == STR_NOT_FOUND ? 0 : last));
}

static int finish_with_scratch(const Tree *tree, int result)
{
    tree->library->rm(tree->handle, SCRATCH " | " REPORTS);
    return result;
}

static int parse_into_scratch(Run *run, const Tree *tree, const char *lens, Str text)
{
    const LibAugeas *aug = tree->library;
    if (str_has_nul(text))
        return error_set(run, NO_POS, "it holds a NUL byte");
    TRY(tree_check(run, tree, aug->set(tree->handle, SCRATCH_TEXT, str_c(run, ended(run, text)))));
    return aug->text_store(tree->handle, lens, SCRATCH_TEXT, SCRATCH_TREE) < 0 ? report_failure(run, tree)
                                                                               : 0;
}

/* aug_text_store would take the backslashes in a node's path for part of its name. */
int tree_parse(Run *run, const Tree *tree, const char *lens, Str text, const char *node)
{
    int result = parse_into_scratch(run, tree, lens, text);
    if (result == 0)
        result = tree_move(run, tree, SCRATCH_TREE, node);
    return finish_with_scratch(tree, result);
}

static int render(Run *run, const Tree *tree, const char *lens, const char *node, Str old_text, Str *ret_text)
{
    const LibAugeas *aug = tree->library;
    Str basis = ended(run, old_text);
    const char *text = NULL;
    TRY(tree_check(run, tree, aug->set(tree->handle, SCRATCH_TEXT, str_c(run, basis))));
    if (aug->text_retrieve(tree->handle, lens, SCRATCH_TEXT, node, SCRATCH_RESULT) < 0)
        return report_failure(run, tree);
    TRY(tree_check(run, tree, aug->get(tree->handle, SCRATCH_RESULT, &text)));
    *ret_text = str_is(basis, text) ? old_text : str_copy(run, str_from(text));
    return 0;
}

int tree_render(Run *run, const Tree *tree, const char *lens, const char *node, Str old_text, Str *ret_text)
{
    return finish_with_scratch(tree, render(run, tree, lens, node, old_text, ret_text));
}

bool tree_offset(const Tree *tree, const char *node, size_t *ret_offset)
{
    unsigned label_start, label_end, value_start, value_end, start, end;
    if (tree->library->span(tree->handle, node, NULL, &label_start, &label_end, &value_start, &value_end,
                            &start, &end) < 0)
        return false;
    *ret_offset = value_end > value_start ? value_start : label_start;
    return value_end > value_start || label_end > label_start;
}
