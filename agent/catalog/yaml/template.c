/* A step's `template`. */
#include "catalog/yaml/reader.h"

#include "catalog/eval/embedded.h"
#include "catalog/eval/loader.h"
#include "catalog/yaml/search.h"

typedef struct TemplateUse {
    const ClassText *class;
    const YamlNode *name;
} TemplateUse;

static int find_template(Run *run, Site *site, const TemplateUse *use, Str name, const char **ret_path)
{
    SourcePos pos = use->name->pos;
    if (str_ends_with(name, STR(".erb")))
        return error_set(run, pos, "'template' takes an EPP template, and '%.*s' is ERB", STR_ARG(name));
    if (name.len == 0 || str_has_nul(name))
        return error_set(run, pos, "'template' must name a file");

    FileSearch search = {.folders = &use->class->folders, .subfolder = "templates", .noun = "template"};
    const char *path = yaml_search(run, site, &search, name);
    if (!path)
        return yaml_search_refuse(run, &search, name, pos);
    *ret_path = path;
    return 0;
}

static int find_path(Run *run, Scope *scope, const TemplateUse *use, const char **ret_path)
{
    Value name;
    TRY(yaml_interpolate(run, scope, use->name, &name));
    return find_template(run, scope->compiler->site, use, name.kind == VALUE_STRING ? name.string : STR(""),
                         ret_path);
}

static int render(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const char *path = NULL;
    TRY(find_path(run, scope, node->embedded.data, &path));
    return epp_render_in_scope(run, scope, path, node->pos, ret_value);
}

/* A template with parameters is to its body what a lambda is. */
static int open_template(Run *run, Scope *scope, const Node *node, NodeList *parts)
{
    const char *path = NULL;
    const Template *template;
    TRY(find_path(run, scope, node->embedded.data, &path));
    TRY(loader_template(run, scope->compiler, path, &template));
    Lambda *lambda = NEW(run, Lambda);
    *lambda = (Lambda){.pos = node->pos, .parameters = template->parameters, .body = template->body};
    vec_push(run, parts,
             template->parameters.count ? node_call(run, node->pos, STR("with"), NULL, lambda)
                                        : template->body);
    return 0;
}

int yaml_template_node(Run *run, Site *site, const ClassText *class, const YamlNode *name,
                       const Node **ret_node)
{
    TRY(yaml_expect(run, name, YAML_KIND_SCALAR, "'template'"));
    TemplateUse *use = NEW(run, TemplateUse);
    *use = (TemplateUse){class, name};
    if (!name->interpolates)
        TRY(find_template(run, site, use, name->text, &(const char *){0}));
    Node *node = (Node *)yaml_embed(run, name->pos, render, use);
    node->embedded.open = open_template;
    *ret_node = node;
    return 0;
}
