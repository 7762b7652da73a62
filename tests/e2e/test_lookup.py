"""agent lookup: levels, explanations, faults, limits and secrets. Values are compared with Puppet's elsewhere."""

import json
import os

import pytest

LEVELS = ["runtime", "controller-0", "secure_system", "system", "secure_static", "static", "controller", "global"]
CLEAN = "# note\nport: 8443\nname: café\ntext: |\n  one\n  two\nlist:\n  - a\n"


def test_the_standard_levels_are_searched_in_order(site):
    for index, level in enumerate(LEVELS):
        site.write(f"hieradata/{level}.yaml",
                   f"all: {level}\n" + "".join(f"from{upper}: {level}\n" for upper in range(index + 1)))
    assert site.json("lookup", "all", "--merge", "unique") == LEVELS
    assert list(site.json("lookup", *(f"from{index}" for index in range(8))).values()) == LEVELS
    assert site.json("lookup", "all", "--merge", "unique", "--host", "other", "--personality", "worker") == [
        level for level in LEVELS if "controller" not in level]


def test_null_is_found_and_hides_lower_levels(site):
    site.write("hieradata/system.yaml", "key: null")
    site.write("hieradata/global.yaml", "key: low\ntext: a b")
    assert site.json("lookup", "key") is None
    assert site.run("lookup", "text").stdout == "a b\n"
    assert site.run("lookup", "absent", "--default", "x").stdout == "x\n"
    assert "did you mean 'text'" in site.run("lookup", "texts", status=1).stderr
    assert "first, unique, hash or deep" in site.run("lookup", "key", "--merge", "depe", status=64).stderr


def test_explain_gives_each_candidates_file_and_line(site):
    site.write("hieradata/system.yaml", "other: 1\nkey: high\n")
    site.write("hieradata/secure_static.yaml", "key: a-hidden-password\n")
    site.write("hieradata/global.yaml", "# a\n# b\nkey: low\n")
    text = site.run("lookup", "key", "--explain").stdout
    assert f'used     {site.hieradata}/system.yaml:2: "high"' in text
    assert f'hidden   {site.hieradata}/global.yaml:3: "low"' in text
    assert f"no file  {site.hieradata}/runtime.yaml" in text and "a-hidden-password" not in text
    report = site.json("lookup", "key", "--explain", "--merge", "unique")
    assert [(os.path.basename(item["file"]), item["line"]) for item in report["candidates"] if item["used"]] == [
        ("system.yaml", 2), ("secure_static.yaml", 1), ("global.yaml", 3)]
    assert report["value"] == ["high", "a-hidden-password", "low"]


def test_the_configured_name_is_the_certname(site):
    site.configure(host={"name": "edge-7"})
    site.write("hieradata/hiera.yaml", "version: 5\nhierarchy: [{name: host, path: '%{trusted.certname}.yaml'}]")
    site.write("hieradata/data/edge-7.yaml", "key: configured")
    site.write("hieradata/data/edge-8.yaml", "key: named")
    assert (site.json("lookup", "key"), site.json("lookup", "key", "--host", "edge-8")) == ("configured", "named")


def test_starlingxs_version_3_configuration_is_read(site):
    config = site.write("old.yaml", f":backends: [yaml]\n:hierarchy: [host, global]\n:yaml:\n  :datadir: {site.out}\n")
    site.write("out/host.yaml", "key: [a]")
    site.write("out/global.yaml", "key: [b]")
    assert site.json("lookup", "key", "--hiera_config", config, "--merge", "unique") == ["a", "b"]


@pytest.mark.parametrize("saved", [
    b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(), CLEAN.rstrip().encode(), CLEAN.encode("utf-16"),
    ("---\n" + CLEAN + "...\n").encode()], ids=["bom-crlf", "no-newline", "utf-16", "markers"])
def test_files_as_people_save_them(site, saved):
    site.write("hieradata/system.yaml", saved)
    site.write("hieradata/runtime.yaml", b"\xef\xbb\xbf")
    site.write("hieradata/static.yaml", "---\n# nothing\n")
    assert site.json("lookup", "port", "name", "text", "list") == {
        "port": 8443, "name": "café", "text": "one\ntwo\n", "list": ["a"]}


def test_a_block_at_the_end_needs_no_final_newline(site):
    site.write("hieradata/system.yaml", "text: |\n  one\n  two")
    assert site.json("lookup", "text") == "one\ntwo\n"


@pytest.mark.parametrize("name, text, message", [
    ("system.yaml", "key:\n\t- a\n", "system.yaml:2:1: invalid YAML"),
    ("system.yaml", "key:value\n", "system.yaml:1:1: a data file must be a map, not text"),
    ("system.yaml", "key: \"%{lookup('b')}\"\nb: \"%{alias('key')}\"", "recursive lookup: key -> b -> key"),
    ("system.yaml", "key: \"x%{alias('b')}\"", "system.yaml:1:6: alias() must be the whole string"),
    ("system.yaml", "key: \"%{look('b')}\"", "unknown interpolation method 'look'"),
    ("system.yaml", "lookup_options: {key: {merge: depe}}", "did you mean 'deep'"),
    ("hiera.yaml", "version: 5\nhierarchy: [{name: a, pahts: [a]}]", "hiera.yaml:2:23: unknown key 'pahts'"),
    ("hiera.yaml", "version: 5\nhierarchy: [{name: a, hiera3_backend: consul, path: a}]",
     "'hiera3_backend: consul' is not supported"),
    ("hiera.yaml", "", "has no levels; remove it"),
    ("hiera.yaml", "version: 4", "is for an environment or a module"),
])
def test_a_fault_gets_one_error_with_its_place(site, name, text, message):
    site.write(f"hieradata/{name}", text)
    done = site.run("lookup", "key", status=1)
    assert message in done.stderr and done.stderr.count("Error") == 1 and done.stdout == ""


def test_a_missing_folder_is_an_error(site):
    assert "No such file" in site.run("lookup", "key", "--hieradata", site.root / "nowhere", status=1).stderr


def test_limits(site):
    site.write("hieradata/system.yaml", json.dumps({
        **{f"bomb{n}": [f"%{{alias('bomb{n + 1}')}}"] * 2 for n in range(60)},
        **{f"chain{n}": f"%{{alias('chain{n + 1}')}}" for n in range(150)}, "chain150": "end"}))
    assert "interpolation expands to more than" in site.run("lookup", "bomb0", status=1).stderr
    assert "nested more than 100 deep" in site.run("lookup", "chain0", status=1).stderr
    assert site.json("lookup", "chain60") == "end"
    site.write("hieradata/system.yaml", b"#" * (16 * 2**20 + 1))
    assert "system.yaml" in site.run("lookup", "key", status=1).stderr


def test_a_broken_secure_file_is_not_shown(site):
    for text in ("password: hunter2hunter2: x\n", "password: *hunter2hunter2\n"):
        site.write("hieradata/secure_system.yaml", text)
        done = site.run("lookup", "password", status=1)
        assert "secure_system.yaml:1:" in done.stderr and "hunter2" not in done.output


def test_a_secret_that_nothing_looks_up_is_masked_in_output(site):
    secure = site.write("hieradata/secure_static.yaml", "a: {b: [hunter2hunter2]}\nshort: seven77\n")
    site.define("leak", {"exec": {"title": "leak", "command": f"cat {secure}; false"}})
    output = site.apply("leak", status=1).output
    assert "hunter2" not in output and "[redacted]" in output and "seven77" in output


@pytest.mark.root
def test_root_refuses_data_that_others_could_have_written(site):
    path = site.write("hieradata/system.yaml", "key: 1", mode=0o666)
    assert str(path) in site.run("lookup", "key", status=1).stderr
