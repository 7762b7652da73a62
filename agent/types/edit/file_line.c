/* The `file_line` type, as the stdlib module has it. */
#include "base/utf8.h"
#include "lang/regex.h"
#include "sys/draft/index.h"
#include "types/edit/pattern_texts.h"
#include "types/params.h"
#include "types/text_edit.h"

#include <errno.h>

static const ParamSpec file_line_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "Any name."},
    {"ensure", PARAM_ENUM, .choices = "present|absent", .help = "Default present."},
    {"path", PARAM_PATH, PARAM_REQUIRED, .help = "The file, which must exist."},
    {"line", PARAM_STRING, .help = "The exact line, without its line end."},
    {"match", PARAM_STRING,
     .help = "A regular expression. If the line is not there, it replaces the one that matches."},
    {"after", PARAM_STRING,
     .help =
         "A regular expression. A line that is added goes after the one that matches, and not at the end."},
    {"multiple", PARAM_BOOLEAN,
     .help = "Act on every line that matches. Without it, more than one is an error."},
    {"replace", PARAM_BOOLEAN,
     .help = "If false, a line that matches is left as it is, and none is added. Default true."},
    {"append_on_no_match", PARAM_BOOLEAN,
     .help = "If false, the line is not added when none matches. Default true."},
    {"replace_all_matches_not_matching_line", PARAM_BOOLEAN,
     .help = "Replace the lines that match even if the line is there already."},
    {"match_for_absence", PARAM_BOOLEAN,
     .help = "With absent, remove what matches, and not what equals the line."},
    {"encoding", PARAM_STRING,
     .help = "Of the file. Bytes are never converted, so with any but UTF-8 the line and the patterns must "
             "be ASCII."},
    {"provider", PARAM_ENUM, .choices = "ruby", .help = "Has no effect."},
};

typedef enum Mark {
    MARK_OWN = 1 << 0, /* It is the line, or one of the lines if `line` has several. */
    MARK_MATCH = 1 << 1,
    MARK_AFTER = 1 << 2,
} Mark;

typedef struct Scan {
    const Resource *resource;
    TextEdit *edit;
    StrList wanted;
    unsigned char *marks;       /* For each line of the file. */
    size_t own, matches, after; /* Counts of the marks. */
    size_t foreign_matches;     /* Of lines that are not our own. */
} Scan;

static bool is_absent(Run *run, const Resource *resource)
{
    return param_is(run, resource, "ensure", "absent");
}

static bool removes_matches(Run *run, const Resource *resource)
{
    return is_absent(run, resource) && param_is_set(resource, "match") &&
           param_boolean(resource, "match_for_absence", false);
}

static int find_pattern(Run *run, const Resource *resource, const char *name, const Regex **ret_regex)
{
    *ret_regex = NULL;
    if (param_is_set(resource, name) && regex_compile(run, param_str(run, resource, name), 0, ret_regex) < 0)
        return error_wrap(run, param_pos(resource, name), "%s", name);
    return 0;
}

static int validate_encoding(Run *run, const Resource *resource)
{
    Str encoding = str_upper(run, str_from(param_text(run, resource, "encoding", "UTF-8")));
    if (str_is(encoding, "UTF-8"))
        return 0;
    bool same_bytes = !str_starts_with(encoding, STR("UTF-")) && !str_starts_with(encoding, STR("UCS-"));
    static const char *const names[] = {"line", "match", "after"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Str text = param_str(run, resource, names[i]);
        same_bytes &= utf8_is_valid(text) && utf8_length(text) == text.len;
    }
    if (!same_bytes)
        return error_unsupported(run, param_pos(resource, "encoding"), "converting to %.*s is not supported",
                                 STR_ARG(encoding));
    return 0;
}

static int file_line_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    if (!param_is_set(resource, "line") && !removes_matches(run, resource))
        return error_set(run, resource->pos, "'line' is required");
    if (param_boolean(resource, "replace_all_matches_not_matching_line", false) &&
        (!param_boolean(resource, "multiple", true) || !param_boolean(resource, "replace", true)))
        return error_set(run, resource->pos,
                         "replace_all_matches_not_matching_line needs multiple and replace to be true");
    const Regex *regex;
    TRY(find_pattern(run, resource, "match", &regex));
    TRY(find_pattern(run, resource, "after", &regex));
    return validate_encoding(run, resource);
}

static int file_line_relate(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    relate_to(run, host, relations, RELATION_REQUIRE, "file", param_str(run, resource, "path"));
    return 0;
}

static StrList wanted_lines(Run *run, const Resource *resource)
{
    StrList lines = {0};
    Str text = param_str(run, resource, "line"), line;
    if (text.len == 0 && param_is_set(resource, "line"))
        vec_push(run, &lines, text);
    while (str_next_line(&text, &line))
        vec_push(run, &lines, line);
    return lines;
}

static bool starts_with_lines(Str text, const StrList *lines)
{
    Str line;
    FOR_EACH (wanted, lines)
        if (!str_next_line(&text, &line) || !str_equal(line, *wanted))
            return false;
    return lines->count > 0;
}

/* Patterns see a line with its "\n", as in Ruby, and never its "\r". A byte that is not UTF-8 is a character
 * to them, or `.*$` would miss the line. */
static int line_matches(Run *run, const Regex *regex, Line line)
{
    if (!regex)
        return 0;
    bool has_return = line.whole.len > line.text.len + 1;
    Str text = has_return ? str_concat(run, line.text, STR("\n")) : line.whole;
    return regex_search(run, regex, utf8_repair(run, text), 0, NULL);
}

static int scan_lines(Run *run, Scan *scan)
{
    const Regex *match, *after;
    TRY(find_pattern(run, scan->resource, "match", &match));
    TRY(find_pattern(run, scan->resource, "after", &after));
    unsigned char *mark = scan->marks = NEW_ARRAY(run, unsigned char, lines_count(scan->edit->before));
    const Excerpt *excerpt = scan->edit->excerpt;
    size_t own_left = 0;
    Line line;
    for (Str rest = utf8_skip_bom(scan->edit->before), here = rest; lines_next(&rest, &line); here = rest) {
        if (excerpt && str_equal(line.whole, excerpt->gap)) {
            mark++;
            continue;
        }
        if (own_left == 0 && starts_with_lines(here, &scan->wanted))
            own_left = scan->wanted.count;
        int is_own = own_left > 0, is_match = line_matches(run, match, line);
        TRY(is_match);
        int is_after = line_matches(run, after, line);
        TRY(is_after);
        own_left -= (size_t)is_own;
        scan->own += (size_t)is_own;
        scan->matches += (size_t)is_match;
        scan->after += (size_t)is_after;
        scan->foreign_matches += is_match && !is_own;
        *mark++ = (unsigned char)(is_own * MARK_OWN | is_match * MARK_MATCH | is_after * MARK_AFTER);
    }
    return 0;
}

static int refuse_several(Run *run, const Scan *scan, const char *name, size_t count)
{
    if (count <= 1 || param_boolean(scan->resource, "multiple", false))
        return 0;
    return error_set(run, param_pos(scan->resource, name),
                     "%zu lines in '%s' match '%s'; set multiple to act on them all", count,
                     scan->edit->given_path, param_text(run, scan->resource, name, ""));
}

static void add_wanted(LineEditor *editor, const Scan *scan)
{
    FOR_EACH (line, &scan->wanted)
        lines_add(editor, *line);
}

static Str remove_marked(Run *run, const Scan *scan, Mark mark)
{
    LineEditor editor = lines_edit(run, scan->edit->before);
    Line line;
    for (size_t i = 0; lines_next(&editor.rest, &line); i++)
        if (!(scan->marks[i] & mark))
            lines_keep(&editor, line);
    return lines_finish(&editor);
}

static Str replace_matches(Run *run, const Scan *scan)
{
    LineEditor editor = lines_edit(run, scan->edit->before);
    Line line;
    for (size_t i = 0; lines_next(&editor.rest, &line); i++) {
        if ((scan->marks[i] & (MARK_MATCH | MARK_OWN)) == MARK_MATCH)
            add_wanted(&editor, scan);
        else
            lines_keep(&editor, line);
    }
    return lines_finish(&editor);
}

/* After the first `places` lines that match `after`, or at the end if none does. */
static Str insert_wanted(Run *run, const Scan *scan, size_t places)
{
    LineEditor editor = lines_edit(run, scan->edit->before);
    Line line;
    for (size_t i = 0; lines_next(&editor.rest, &line); i++) {
        lines_keep(&editor, line);
        if ((scan->marks[i] & MARK_AFTER) && places > 0) {
            add_wanted(&editor, scan);
            places--;
        }
    }
    if (scan->after == 0)
        add_wanted(&editor, scan);
    return lines_finish(&editor);
}

static int make_present(Run *run, const Scan *scan, Str *text)
{
    const Resource *resource = scan->resource;
    if (scan->own > 0 && !param_boolean(resource, "replace_all_matches_not_matching_line", false))
        return 0;
    if (scan->foreign_matches > 0) {
        if (!param_boolean(resource, "replace", true))
            return 0;
        TRY(refuse_several(run, scan, "match", scan->foreign_matches));
        *text = replace_matches(run, scan);
    } else if (scan->own == 0 && !param_is_set(resource, "match")) {
        TRY(refuse_several(run, scan, "after", scan->after));
        *text = insert_wanted(run, scan, scan->after);
    } else if (scan->own == 0 && param_boolean(resource, "append_on_no_match", true)) {
        *text = insert_wanted(run, scan, 1);
    }
    return 0;
}

static int make_absent(Run *run, const Scan *scan, Str *text)
{
    bool by_match = removes_matches(run, scan->resource);
    if (by_match)
        TRY(refuse_several(run, scan, "match", scan->matches));
    if ((by_match ? scan->matches : scan->own) > 0)
        *text = remove_marked(run, scan, by_match ? MARK_MATCH : MARK_OWN);
    return 0;
}

/* Gives the text with the step's edit made. */
static int edit_text(Run *run, Scan *scan, Str *ret_text)
{
    TRY(scan_lines(run, scan));
    *ret_text = scan->edit->before;
    return (is_absent(run, scan->resource) ? make_absent : make_present)(run, scan, ret_text);
}

/* An edit that the next run would make again could grow the file without end. */
static int check_settles(Run *run, const Scan *first, Str text)
{
    TextEdit edited = *first->edit;
    edited.before = text;
    Scan scan = {.resource = first->resource, .edit = &edited, .wanted = first->wanted};
    TRY(edit_text(run, &scan, &text));
    if (str_equal(text, edited.before))
        return 0;
    return error_set(
        run, param_pos(first->resource, "line"), "cannot edit '%s': the edit would never be done, %s",
        edited.given_path,
        is_absent(run, first->resource)
            ? "since the lines around it would join into another copy"
            : "since a CR at the end of a line, or a byte order mark, is no part of it when it is read");
}

static int plan_line(Run *run, Step *step, TextEdit *edit)
{
    const Resource *resource = step->resource;
    Scan scan = {.resource = resource, .edit = edit, .wanted = wanted_lines(run, resource)};
    /* In a dry run, a command or a package might have made it by now. */
    if (!scan.edit->exists && !step->noop)
        return error_errno(run, ENOENT, "cannot edit '%s'", edit->given_path);
    Str text;
    TRY(edit_text(run, &scan, &text));

    bool absent = is_absent(run, resource), changes = !str_equal(text, scan.edit->before);
    if (changes) {
        TRY(check_settles(run, &scan, text));
        (absent ? step_plan_removal : step_plan_creation)(run, step);
    }
    text_edit_plan(run, step, scan.edit, text);

    if (absent && !removes_matches(run, resource) && scan.wanted.count == 1)
        text_edit_claim_no_line(run, step, scan.edit, scan.wanted.items[0]);
    if (!absent && (changes || scan.own > 0) && param_boolean(resource, "replace", true))
        FOR_EACH (line, &scan.wanted)
            text_edit_claim_line(run, step, scan.edit, *line);
    return 0;
}

static const Excerpt *pick_lines(Run *run, const Step *step, Draft *draft)
{
    static const char *const patterns[] = {"match", "after"};
    DraftLines picked = {0};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (!param_is_set(step->resource, patterns[i]))
            continue;
        StrList texts = pattern_texts(run, param_str(run, step->resource, patterns[i]));
        if (texts.count == 0)
            return NULL;
        index_find_holding(run, draft, &texts, &picked);
    }
    StrList wanted = wanted_lines(run, step->resource);
    FOR_EACH (line, &wanted)
        index_find(run, draft, &line_texts, *line, &picked);
    return excerpt_new(run, draft, picked, "#");
}

static int file_line_plan(Run *run, Step *step)
{
    static const TextEditor editor = {.pick = pick_lines, .plan = plan_line};
    return text_edit_plan_with(run, step, param_text(run, step->resource, "path", ""), &editor);
}

static const ResourceType file_line_type = {
    .schema = {"file_line",
               "One line of a file whose other bytes are left as they are. It comes after the file resource "
               "of its path.",
               file_line_params, COUNT_OF(file_line_params)},
    .stages_writes = true,
    .read_back = READ_BACK_AT_ONCE,
    .validate = file_line_validate,
    .relate = file_line_relate,
    .plan = file_line_plan,
    .apply = text_edit_apply_plan,
};
REGISTER(types, file_line_type);
