/* How it works.
 *
 * Augeas's own load and save would read and write the host. In their place, each text is parsed into the node
 * that its file would have, and after the commands the tree below /files is walked as a save walks it: a node
 * that some lens is for is a file, and any other is a folder. A file whose node is gone is removed.
 *
 * What must stay true: a file that could not be parsed is neither changed nor removed. */
#include "types/augeas/rewrite.h"

#include "sys/lines.h"
#include "types/augeas/evaluate.h"

#define UNCHANGED_TREE "/augeas/unchanged"

typedef struct Rewriting {
    const Lenses *lenses;
    Tree *tree;
    Rewrite *rewrite;
    Map positions; /* From a document's path to its position. */
    Map folders;   /* The paths of the nodes that are above a document. */
} Rewriting;

static Document *find_document(const Rewriting *rewriting, Str path)
{
    const size_t *position = map_get(&rewriting->positions, path);
    return position ? &rewriting->rewrite->documents.items[*position] : NULL;
}

static void index_document(Run *run, Rewriting *rewriting, size_t position)
{
    StrList names = rewriting->rewrite->documents.items[position].names;
    size_t *kept = NEW(run, size_t);
    *kept = position;
    map_set(run, &rewriting->positions, reach_join(run, &names), kept);
    while (--names.count > 0)
        map_set(run, &rewriting->folders, reach_join(run, &names), NULL);
}

/* A test may ask Augeas's own part of the tree which files there are, and which did not parse. */
static void describe(Run *run, const Tree *tree, const Document *document)
{
    const char *record = tree_path(run, tree, "/augeas/files", &document->names);
    tree->library->set(tree->handle, text_format(run, "%s/path", record),
                       text_format(run, "/files%s", reach_join(run, &document->names).ptr));
    tree->library->set(tree->handle, text_format(run, "%s/lens", record), document->lens);
    if (document->fault)
        tree->library->set(tree->handle, text_format(run, "%s/error", record), "parse_failed");
}

static void load(Run *run, const Rewriting *rewriting, Document *document)
{
    const char *path = lenses_host_path(run, rewriting->lenses, &document->names);
    *document = (Document){.names = document->names,
                           .existed = true,
                           .exists = true,
                           .before = document->before,
                           .after = document->before,
                           .node = tree_path(run, rewriting->tree, "/files", &document->names)};
    int result = 0;
    if (lenses_choose(run, rewriting->lenses, &document->names, &document->lens) < 0)
        result = error_wrap(run, NO_POS, "cannot read '%s'", path);
    else if (tree_parse(run, rewriting->tree, document->lens, document->before, document->node) < 0)
        result = error_wrap(run, NO_POS, "cannot read '%s' with the lens %s", path, document->lens);
    if (result < 0)
        document->fault = error_take(run);
    describe(run, rewriting->tree, document);
}

/* Augeas's words quote the path. */
static int blame(Run *run, const Script *script, const char *what, Str line)
{
    if (!script->is_hidden)
        return error_wrap(run, NO_POS, "%s (%.*s) failed", what, STR_ARG(line));
    error_take(run);
    return error_set(run, NO_POS, "%s failed", what);
}

static int run_commands(Run *run, Rewriting *rewriting, const Script *script)
{
    for (size_t i = 0; i < script->commands.count; i++) {
        const TreeCommand *command = &script->commands.items[i];
        if (evaluate_command(run, rewriting->tree, command) == 0)
            continue;
        blame(run, script, text_format(run, "change %zu", i + 1), command->line);
        if (!evaluate_is_unchecked(command->verb))
            return -1;
        vec_push(run, &rewriting->rewrite->failures, error_take(run));
    }
    return 0;
}

/* Augeas writes only the files whose trees have changed, and does not tell which those are. A few lenses do
 * not give back every text as it was, so one that differs is compared with what the unchanged tree gives. */
static bool is_untouched(Run *run, const Tree *tree, const Document *document, const Str *rendered)
{
    Str plain;
    bool renders = tree_parse(run, tree, document->lens, document->before, UNCHANGED_TREE) == 0 &&
                   tree_render(run, tree, document->lens, UNCHANGED_TREE, document->before, &plain) == 0;
    if (!renders)
        error_take(run);
    tree->library->rm(tree->handle, UNCHANGED_TREE);
    return renders && str_equal(plain, *rendered);
}

static int save(Run *run, const Rewriting *rewriting, Document *document, const char *node)
{
    if (document->fault) {
        run->error = document->fault;
        return -1;
    }
    Str text;
    /* Only a new file's own text is "\n" to Augeas, so that one which renders as nothing is still made. */
    Str basis = document->existed ? document->before : STR("\n");
    if (tree_render(run, rewriting->tree, document->lens, node, basis, &text) < 0)
        return error_wrap(run, NO_POS, "cannot write '%s' with the lens %s",
                          lenses_host_path(run, rewriting->lenses, &document->names), document->lens);
    bool differs = !str_equal(text, basis);
    document->exists = document->existed || differs;
    if (differs && !(document->existed && is_untouched(run, rewriting->tree, document, &text)))
        document->after = text;
    return 0;
}

static int save_below(Run *run, Rewriting *rewriting, const char *node, const StrList *names);

static int save_node(Run *run, Rewriting *rewriting, const char *node, const StrList *names)
{
    Str path = reach_join(run, names);
    Document *document = find_document(rewriting, path);
    if (document)
        return save(run, rewriting, document, node);
    Document made = {.names = *names, .node = node};
    int found = lenses_choose(run, rewriting->lenses, names, &made.lens);
    if (found < 0)
        return error_wrap(run, NO_POS, "cannot write '%s'", lenses_host_path(run, rewriting->lenses, names));
    if (found == 0 || map_has(&rewriting->folders, path))
        return save_below(run, rewriting, node, names);
    TRY(save(run, rewriting, &made, node));
    if (made.exists)
        vec_push(run, &rewriting->rewrite->documents, made);
    return 0;
}

static int save_below(Run *run, Rewriting *rewriting, const char *node, const StrList *names)
{
    TRY(run_check_stack(run, NO_POS));
    TextList children;
    TRY(tree_match(run, rewriting->tree, text_format(run, "%s/*", node), &children));
    if (children.count == 0 && names->count > 0 && !map_has(&rewriting->folders, reach_join(run, names))) {
        error_set(run, NO_POS, "%s is in no file that the step's lenses are for", node);
        vec_push(run, &rewriting->rewrite->failures, error_take(run));
    }
    Map seen = {0};
    FOR_EACH (child, &children) {
        Str label = str_from(tree_label(run, rewriting->tree, *child));
        StrList longer = {0};
        FOR_EACH (name, names)
            vec_push(run, &longer, *name);
        vec_push(run, &longer, label);
        bool is_name = label.len > 0 && !str_contains(label, STR("/")) && !str_is(label, ".") &&
                       !str_is(label, "..") && !map_has(&seen, label);
        map_set(run, &seen, label, NULL);
        if (is_name) {
            TRY(save_node(run, rewriting, *child, &longer));
        } else {
            error_set(run, NO_POS, "%s cannot be a file or a folder", *child);
            vec_push(run, &rewriting->rewrite->failures, error_take(run));
        }
    }
    return 0;
}

static Str line_at(Str text, size_t offset)
{
    size_t before = str_find_last(str_slice(text, 0, offset), STR("\n"));
    Str rest = str_skip(text, before == STR_NOT_FOUND ? 0 : before + 1);
    Line line = {0};
    lines_next(&rest, &line);
    return line.text;
}

static void note_held_node(Run *run, const Rewriting *rewriting, const char *node)
{
    size_t offset;
    FOR_EACH (document, &rewriting->rewrite->documents) {
        if (!reach_is_below(node, document->node) || !tree_offset(rewriting->tree, node, &offset))
            continue;
        Str line = line_at(document->after, offset);
        if (line.len > 0 && !str_list_has(&document->held_lines, line))
            vec_push(run, &document->held_lines, line);
    }
}

/* Only a tree that was read from a text knows where in it each node is. */
static void find_held_lines(Run *run, const Rewriting *rewriting, const Script *script)
{
    FOR_EACH (document, &rewriting->rewrite->documents)
        if (document->exists && document_changes(document) &&
            tree_parse(run, rewriting->tree, document->lens, document->after, document->node) < 0) {
            error_take(run);
            rewriting->tree->library->rm(rewriting->tree->handle, document->node);
        }
    FOR_EACH (command, &script->commands) {
        TextList nodes = evaluate_held_nodes(run, rewriting->tree, command);
        FOR_EACH (node, &nodes)
            note_held_node(run, rewriting, *node);
    }
}

int rewrite_run(Run *run, const Lenses *lenses, const Script *script, Rewrite *rewrite)
{
    Rewriting rewriting = {.lenses = lenses, .tree = lenses->tree, .rewrite = rewrite};
    tree_clear(lenses->tree);
    for (size_t i = 0; i < rewrite->documents.count; i++) {
        load(run, &rewriting, &rewrite->documents.items[i]);
        index_document(run, &rewriting, i);
    }
    int holds = script->test ? evaluate_test(run, lenses->tree, script->test) : 1;
    if (holds < 0)
        return blame(run, script, "'onlyif'", script->test->line);
    rewrite->ran = holds;
    if (!holds)
        return 0;

    TRY(run_commands(run, &rewriting, script));
    FOR_EACH (document, &rewrite->documents)
        document->exists = document->fault != NULL;
    TRY(save_below(run, &rewriting, "/files", &(StrList){0}));
    FOR_EACH (document, &rewrite->documents)
        if (!document->exists)
            document->after = STR("");
    find_held_lines(run, &rewriting, script);
    return 0;
}
