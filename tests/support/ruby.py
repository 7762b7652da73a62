"""Modules with Ruby in them, for a Site."""

import json

from support.machine import stock_modules


def module(site, files, name="demo"):
    """Writes a module's files, given by their paths within it."""
    for path, content in files.items():
        site.write(f"modules/{name}/{path}", content)


def use_debian_modules(site, *names):
    """Puppet 5.5 has the types of the *_core modules built in, so its Debian lacks those."""
    for name in names:
        if (stock_modules() / name).exists() or not name.endswith("_core"):
            (site.modules / name).symlink_to((stock_modules() / name).resolve(strict=True))


def compile_code(site, code, *arguments, **options):
    return site.run("compile", site.write("site.pp", code), *arguments, **options)


def parameters(site, code, **options):
    """The parameters of each resource that the manifest declares, by title."""
    catalog = json.loads(compile_code(site, code, **options).stdout)
    return {resource["title"]: resource.get("parameters", {}) for resource in catalog["resources"]}


def value_of(site, expression, before="", **options):
    code = f"{before}\nnotify {{ 'result': message => [{expression}] }}"
    return parameters(site, code, **options)["result"]["message"][0]


def error_of(site, expression, before="", **options):
    return compile_code(site, f"{before}\n$result = {expression}", status=1, **options).stderr
