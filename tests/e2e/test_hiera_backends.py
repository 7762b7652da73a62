"""Levels whose data comes from a function: explanations, faults and inputs. Their values are compared with
Puppet's elsewhere."""

import pytest

from support.daemon import Daemon

BACKEND = """
    Puppet::Functions.create_function(:'demo::store') do
      def store(key, options, context)
        context.explain { "asked #{options['uri']}" }
        raise 'the store is sealed' if key == 'broken'

        $kept ||= context
        File.read(options['file']).lines(chomp: true).to_h { _1.split('=') }.fetch(key) { context.not_found }
      end
    end
    """


@pytest.fixture
def stored(site):
    site.write("modules/demo/lib/puppet/functions/demo/store.rb", BACKEND)
    site.write("store.txt", "demo::word=one\n")
    site.write("hieradata/hiera.yaml", f"""
        version: 5
        hierarchy:
          - {{name: store, lookup_key: demo::store, uri: "store://a", options: {{file: {site.root}/store.txt}}}}
        """)
    return site


def test_lookup_calls_the_function_and_shows_what_it_explains(stored):
    assert stored.run("lookup", "demo::word", "--explain").stdout == (
        'demo::word (merge: first)\n  used     store://a: "one"\n           asked store://a\nValue: "one"\n')
    assert stored.json("lookup", "other", "--explain", status=1)["candidates"][0]["notes"] == ["asked store://a"]


def test_a_failing_function_is_no_missing_key(stored):
    error = stored.run("lookup", "broken", "--default", "x", status=1).stderr
    assert "in the lookup_key function 'demo::store' of the level 'store'" in error and "the store is sealed" in error


def test_a_context_ends_with_its_call(stored):
    error = stored.run("compile", "-e", "lookup('demo::word') inline_template('<%= $kept.interpolate(1) %>')", status=1)
    assert "only while its backend is called" in error.stderr


def test_check_and_apply_use_the_function(stored):
    stored.write("modules/demo/manifests/init.pp", """
        class demo($word, $other = 'two') { file { '@OUT@/word': content => "${word} ${other}" } }
        """)
    stored.run("check", "--all")
    stored.apply("demo")
    assert (stored.out / "word").read_text() == "one two"


@pytest.mark.parametrize("code, changed", [("File.read(options['file'])", "word"),
                                           ("`cat #{options['path']}`", "hieradata/data/own")])
def test_a_functions_files_are_inputs_of_the_run(site, code, changed):
    word = site.write("word", "one")
    site.write("hieradata/data/own", "one")
    site.write("modules/demo/lib/puppet/functions/read.rb", """
        Puppet::Functions.create_function(:read) do
          def read(options, _context)
            { 'demo::word' => %s }
          end
        end
        """ % code)
    site.write("modules/demo/manifests/init.pp", "class demo($word) { file { '@OUT@/word': content => $word } }")
    site.write("hieradata/hiera.yaml",
               f"version: 5\nhierarchy: [{{name: a, data_hash: read, path: own, options: {{file: {word}}}}}]\n")
    with Daemon(site) as daemon:
        daemon.request("demo", config_uuid="same")
        site.write(changed, "two")
        daemon.request("demo", config_uuid="same")
    assert (site.out / "word").read_text() == "two"


def test_hocon_is_refused_where_it_has_a_file(site):
    site.write("hieradata/hiera.yaml", "version: 5\nhierarchy: [{name: a, data_hash: hocon_data, path: a.conf}]\n")
    assert site.run("lookup", "key", "--default", "x").stdout == "x\n"
    site.write("hieradata/data/a.conf", "key = 1\n")
    assert "'hocon_data' is not supported" in site.run("lookup", "key", "--default", "x", status=1).stderr


@pytest.mark.parametrize("config, data, message", [
    ("version: 5\nhierarchy: [{name: a, data_hash: yaml_data, uri: a}]", "", "needs one of path"),
    ("version: 5\nhierarchy: [{name: a, data_hash: eyaml_lookup_key, path: a}]", "", "write 'lookup_key: eyaml"),
    ("version: 5\nhierarchy: [{name: a, data_dig: f, options: {path: a}}]", "", "belong in the level"),
    (":merge_behavior: deepest", "", "must be native, deep or deeper"),
    (":merge_behavior: deep\n:deep_merge_options: {unpack_arrays: ','}", "", "'unpack_arrays' is not supported"),
    ("version: 5", "key: {a: {{ host }}}", "common.yaml:1:11: a key in data cannot be of type Hash; is this a {{"),
    ("version: 5", "!!omap [{key: 1, other: 2}]", "a map with one key"),
])
def test_a_fault_is_named(site, config, data, message):
    site.write("hieradata/data/common.yaml", data + "\n")
    config = site.write("hieradata/hiera.yaml", config + "\n")
    assert message in site.run("compile", "--hiera_config", config, "-e", "hiera_hash('key')", status=1).stderr


def test_a_block_that_ends_a_file_with_no_newline_gets_a_warning(site):
    site.write("hieradata/hiera.yaml", "version: 5\n")
    site.write("hieradata/data/common.yaml", "text: |\n  one")
    done = site.run("lookup", "--json", "text")
    assert done.stdout == '"one"\n' and "common.yaml:2:6: the file has no final newline" in done.stderr
