"""Each of stdlib's functions, called in many right and wrong ways, gives what it gives under Puppet."""

import json
import os

import pytest
from support.catalogs import LAX
from support.machine import stock_modules
from support.puppet import RELEASE
from support.ruby import module, use_debian_modules

# Their results are random or follow the host, they run commands, or they declare resources.
LEFT_OUT = {"shuffle", "time", "pry", "validate_cmd", "validate_augeas", "str2saltedsha512", "parsehocon",
            "ensure_packages", "ensure_resource", "ensure_resources", "fact"}
ARGUMENTS = [
    "'Hello wörld '", "['b', 'a', ['b'], undef]", "{'k' => {'n' => [1, undef]}, 'e' => ''}", "8, 'seed'",
]
# With LONG_TESTS=1.
MORE_ARGUMENTS = [
    "", "undef", "'12'", "-3", "2.5", "true", "'/etc/a.conf'", "'fe80::1'", "'{\"a\": [1, 2.0]}'", "'abcabc', 'b'",
    "['a', 'b', 'c'], 'b'", "[1, 2], [2, 3]", "{'a' => {'b' => 1}}, {'a' => {'c' => 2}}", "''", "[]", "{}", "0",
    "'yes'", "'10.0.0.1'", "'a.example.org'", "'4 kB'", "'stdlib'", "\"a: [1, b]\\n\"", "'os.family'",
    "[1, 2, 3, 4]", "1, 5", "'a', 'e'", "'255', 16", "[5, 6, 7], 1", "{'a' => 1}, 'a'", "{'a' => [7]}, ['a', 0]",
    "undef, '', 'x'", "3, 1, 2", "true, 'y', 'n'", "'Debian', '9'", "'%<a>s', {'a' => 1}",
]
PARTICULAR_CALLS = [
    "merge(['a', 'b']) |$all, $item| { {$item => $all.length} }",
    "merge(['a', 'b']) |$all, $index, $item| { {$item => $index} }",
    "merge({'a' => 1}) |$all, $key, $value| { {$value => $key} }",
    "deep_merge({'a' => {'b' => 1}}, {'a' => {'c' => 2}})", "parsejson('{\"a\": [1, 2.0]}')", "parsejson('{]', 1)",
    "parseyaml('a: [1, b]')", "base64('encode', 'text')", "pw_hash(Sensitive('hunter2hunter2'), 'sha-512', 'salt')",
    "is_a('1', Integer)", "type_of([1, 'a'])", "delete_regex(['ab', 'c'], 'a.')", "pick(undef, '', default)",
    "validate_legacy(Integer, 'validate_integer', 1)", "validate_legacy('String', 'validate_string', [])",
    "getparam(Notify['n'], 'message')", "defined_with_params('Notify[n]', {'message' => 'm'})",
    "defined_with_params(Notify['other'])", "stdlib::str2resource('Notify[n]')['message']", "fact('os.release.major')",
    "load_module_metadata('stdlib')['name']", "is_function_available('pick')", "is_function_available('nothing')",
]
ATTEMPT = """
    Puppet::Functions.create_function(:attempt) do
      dispatch(:attempt) { block_param }
      def attempt
        [yield]
      rescue StandardError
        'error'
      end
    end"""


def calls():
    library = stock_modules() / "stdlib/lib/puppet"
    names = {str(path.relative_to(folder).with_suffix("")).replace("/", "::")
             for folder in (library / "functions", library / "parser/functions") for path in folder.rglob("*.rb")}
    lists = ARGUMENTS + (MORE_ARGUMENTS if os.environ.get("LONG_TESTS") else [])
    every = [f"call('{name}', {arguments})" for name in sorted(names) for arguments in lists
             if name.removeprefix("stdlib::") not in LEFT_OUT]
    return every + PARTICULAR_CALLS


def is_leak(call, ours, theirs):
    """Through `call`, Puppet 5.5 lets out the last value of a function that is meant to give none."""
    return RELEASE == "5.5" and call.startswith("call('validate_") and ours == ["[undef]"] and theirs != "error"


@pytest.mark.once
def test_results_and_errors_agree(site, throwaway):
    use_debian_modules(site, "stdlib")
    module(site, {"lib/puppet/functions/attempt.rb": ATTEMPT})
    asked = calls()
    results = "".join(f"attempt() || {{ String([{call}], '%p') }},\n" for call in asked)
    site.write("site.pp", f"""
        notify {{ 'n': message => 'm' }}
        $results = [{results}]
        file {{ "@OUT@/${{facts['engine']}}": content => to_json($results) }}""")
    throwaway(f"""
        set -o pipefail
        export STDLIB_LOG_DEPRECATIONS=false FACTER_fqdn=a.example.org
        FACTER_engine=puppet puppet apply {" ".join(LAX)} --modulepath {site.modules} site.pp 2>&1 | tail
        FACTER_engine=agent agent apply {" ".join(LAX)} site.pp""", timeout=600)
    ours, theirs = (json.loads((site.out / engine).read_text()) for engine in ("agent", "puppet"))
    assert len(ours) == len(asked) and theirs.count("error") < len(asked) * 0.9
    differences = [f"{call}: {one}, not {other}" for call, one, other in zip(asked, ours, theirs)
                   if one != other and not is_leak(call, one, other)]
    assert not differences, "\n".join(differences)
