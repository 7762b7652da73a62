"""Each of stdlib's functions, called in many right and wrong ways, gives what it gives under Puppet."""

import json
import os
import re
from pathlib import Path

import pytest
from support.ruby import DEBIAN_MODULES, module, use_debian_modules

# Their results are random or follow the clock, they run commands, or they declare resources.
LEFT_OUT = {"shuffle", "time", "pry", "validate_cmd", "validate_augeas", "str2saltedsha512", "parsehocon",
            "ensure_packages", "ensure_resource", "ensure_resources"}
# The agent refuses these, where Puppet gives its own notation or an error.
REFUSED = re.compile(r"'to_(python|ruby)', (default|/)|'load(json|yaml)', (File|Integer)|'range', '1', Integer")
ARGUMENTS = [
    "", "undef", "'Hello wörld '", "'12'", "-3", "2.5", "true", "['b', 'a', ['b'], undef]",
    "{'k' => {'n' => [1, undef]}, 'e' => ''}", "'/etc/a.conf'", "'fe80::1'", "'{\"a\": [1, 2.0]}'",
    "'abcabc', 'b'", "['a', 'b', 'c'], 'b'", "[1, 2], [2, 3]", "{'a' => {'b' => 1}}, {'a' => {'c' => 2}}",
    "8, 'seed'", "'encode', 'text'", "'secret', 'sha-512', 'salt'",
]
MORE_ARGUMENTS = [
    "''", "[]", "{}", "0", "'yes'", "'10.0.0.1'", "'a.example.org'", "'4 kB'", "/a+/", "default", "'stdlib'",
    "\"a: [1, b]\\n\"", "'os.family'", "[1, 2, 3, 4]", "1, 5", "'a', 'e'", "'255', 16", "[5, 6, 7], 1",
    "{'a' => 1}, 'a'", "{'a' => [7]}, ['a', 0]", "undef, '', 'x'", "3, 1, 2", "true, 'y', 'n'", "'1', Integer",
    "'File[/a]', 'mode'", "File['/a'], {'mode' => '0600'}", "Sensitive('hunter2hunter2'), 'md5', 'salt'", "'Debian', '9'",
    "Integer, 'validate_integer', 1", "'String', 'validate_string', []", "'%<a>s', {'a' => 1}",
]
WITH_LAMBDAS = [
    "merge(['a', 'b']) |$all, $item| { {$item => $all.length} }",
    "merge(['a', 'b']) |$all, $index, $item| { {$item => $index} }",
    "merge({'a' => 1}) |$all, $key, $value| { {$value => $key} }",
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
    library = Path(DEBIAN_MODULES, "stdlib/lib/puppet")
    names = {str(path.relative_to(folder).with_suffix("")).replace("/", "::")
             for folder in (library / "functions", library / "parser/functions") for path in folder.rglob("*.rb")}
    lists = ARGUMENTS + (MORE_ARGUMENTS if os.environ.get("LONG_TESTS") else [])
    every = [f"call('{name}', {arguments})" for name in sorted(names - LEFT_OUT) for arguments in lists]
    return [call for call in every if not REFUSED.search(call)] + WITH_LAMBDAS


@pytest.mark.once
def test_results_and_errors_agree(site, throwaway):
    use_debian_modules(site, "stdlib")
    module(site, {"lib/puppet/functions/attempt.rb": ATTEMPT})
    asked = calls()
    results = "".join(f"attempt() || {{ String([{call}], '%p') }},\n" for call in asked)
    site.write("site.pp", f"""
        $results = [{results}]
        file {{ "@OUT@/${{facts['engine']}}": content => to_json($results) }}""")
    throwaway(f"""
        export STDLIB_LOG_DEPRECATIONS=false FACTER_fqdn=a.example.org
        FACTER_engine=puppet puppet apply --modulepath {site.modules} site.pp >puppet.log 2>&1
        FACTER_engine=agent agent apply site.pp""", timeout=600)
    ours, theirs = (json.loads((site.out / engine).read_text()) for engine in ("agent", "puppet"))
    assert len(ours) == len(asked) and theirs.count("error") < len(asked) * 0.9
    differences = [f"{call}: {one}, not {other}" for call, one, other in zip(asked, ours, theirs) if one != other]
    assert not differences, "\n".join(differences)
