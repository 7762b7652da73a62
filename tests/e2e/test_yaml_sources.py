"""A step's `source` as a relative path."""

import shutil

import pytest

from support.applies import on_host
from support.daemon import Daemon
from support.site import wait_until


def copy(site, name, source, **attributes):
    return {"file": {"title": site.out / name, "source": source, **attributes}}


def contents(site):
    return {str(path.relative_to(site.out)): path.read_text() for path in site.out.rglob("*") if path.is_file()}


def test_it_is_found_as_a_template_is(site):
    for path in ("files/banner", "files/both", "both", "data/classes/files/near", "files/near", "data/files/level",
                 "files/tree/a", "files/tree/inner/b", "files/more/c", "files/controller-0.conf"):
        site.write(f"hieradata/{path}", path)
    site.write("modules/app/files/own", "module")
    site.write("hieradata/hiera.yaml", "{version: 5, hierarchy: [{name: a, datadir: data, glob: 'classes/*.yaml'}]}")
    site.write("hieradata/data/classes/c.yaml", """
        type_definitions:
          copy:
            steps: [file: {title: "@OUT@/%{title}", source: "%{title}"}]
        class_definitions:
          c:
            parameters: { host: { default: controller-0 } }
            steps:
              - file: { title: @OUT@/banner, source: files/banner }
              - copy: { title: [both, near, level] }
              - file: { title: @OUT@/module, source: app/own }
              - file: { title: @OUT@/host, source: [absent, /absent, "%{host}.conf", banner] }
              - file: { title: @OUT@/tree, source: [tree, absent, more], recurse: true, sourceselect: all }
              - file: { title: @OUT@/gone, source: absent, ensure: absent }
              - concat: { title: @OUT@/joined }
              - concat::fragment: { title: part, target: @OUT@/joined, source: banner }
        """)
    site.run("check", "--all")
    site.apply("c")
    assert contents(site) == {
        "banner": "files/banner", "both": "files/both", "near": "data/classes/files/near", "level": "data/files/level",
        "module": "module", "host": "files/controller-0.conf", "tree/a": "files/tree/a",
        "tree/inner/b": "files/tree/inner/b", "tree/c": "files/more/c", "joined": "files/banner"}
    site.apply("c", "--detailed-exitcodes")


def test_a_missing_one_stops_the_run_and_names_the_folders(site):
    site.write("banner", "in the working directory")
    site.define("c", {"file": {"title": site.out / "first", "content": "x"}}, copy(site, "a", "banner"))
    site.define("others", copy(site, "a", ["%{title}", "two"]), {**copy(site, "b", "unused"), "when": False},
                copy(site, "c", ""), copy(site, "d", "ftp://host/file"))
    wanted = f"cannot find the source 'banner' in {site.hieradata}/files, {site.hieradata}, "
    assert wanted in site.apply("c", status=1).stderr and contents(site) == {}
    messages = [error["message"] for error in site.json("check", "--all", status=1)["errors"]]
    assert len(messages) == 5
    for part in (wanted, "'others' or 'two'", "'unused'", "'' is neither", "'ftp://host/file' is neither"):
        assert any(part in message for message in messages), part
    assert "neither an absolute path" in site.apply_code("file { '@OUT@/a': source => 'banner' }", status=1).stderr


def test_it_must_be_trusted_as_a_template_must(site):
    site.write("hieradata/files/banner", "anyone may write this", mode=0o666)
    site.write("hieradata/files/open/other", "").parent.chmod(0o777)
    (site.hieradata / "files/open/link").symlink_to(site.write("private", "anyone may point the link here", mode=0o600))
    for source in ("banner", "open/link", ["/absent", "open/link"]):
        first = [] if isinstance(source, list) else [{"file": {"title": site.out / "first", "content": "x"}}]
        site.define("c", *first, copy(site, "a", source))
        assert "writable by everyone" in site.apply("c", status=1).output
        assert contents(site) == {}
        site.run("check", "--class", "c", status=1 if first else 0)


def test_a_link_is_followed_and_is_an_input(site):
    files = site.hieradata / "files"
    for version in ("1", "2"):
        site.write(f"hieradata/files/v{version}/tree/a b%20", version).with_name("inner").symlink_to("a b%20")
    links = {"banner": "v{}/tree/a b%20", "folder": "v{}/tree", "current": "v{}"}
    for name, target in links.items():
        (files / name).symlink_to(target.format(1))
    site.define("c", copy(site, "banner", "v1/../banner"), copy(site, "folder", "folder", recurse=True),
                copy(site, "current", "current/tree", recurse=True))
    with Daemon(site) as daemon:
        daemon.request("c", config_uuid="same")
        for name, target in links.items():
            (files / name).unlink()
            (files / name).symlink_to(target.format(2))
            assert daemon.request("c", config_uuid="same")["state"] == "applied"
            assert {text for path, text in contents(site).items() if path.startswith(name)} == {"2"}
    assert {path.name for path in site.out.rglob("*") if path.is_symlink()} == {"inner"}


def test_check_warns_of_a_folder_without_recurse(site):
    site.write("hieradata/files/tree/a", "a")
    site.define("c", copy(site, "a", "tree"), copy(site, "b", "tree", recurse=True), copy(site, "c", "tree/a"))
    assert site.run("check", "--class", "c").output.count("unless recurse is true") == 1


def test_it_is_an_input_of_a_request_and_of_a_plan(site):
    site.configure(drift={"repair": True})
    site.write("hieradata/banner", "first")
    site.define("c", copy(site, "a", "banner"))
    with Daemon(site) as daemon:
        for path, text in (("banner", "first"), ("banner", "edited"), ("files/banner", "nearer")):
            site.write(f"hieradata/{path}", text)
            assert daemon.request("c", config_uuid="same")["state"] == "applied"
            assert contents(site) == {"a": text}
        (site.out / "a").write_text("spoilt")
        wait_until(lambda: (site.out / "a").read_text() == "nearer", "the repair")
    site.write("hieradata/files/banner", "planned")
    site.apply("c", "--dry-run", "--save-plan", "plan")
    site.write("hieradata/files/banner", "not planned")
    site.run("apply", "--plan", "plan", status=1)
    site.write("hieradata/files/banner", "planned")
    site.run("apply", "--plan", "plan", cwd=site.root)
    assert contents(site) == {"a": "planned"}


@pytest.fixture
def checkout(site):
    site.define("c", copy(site, "a", "files/banner"), copy(site, "tree", "tree", recurse=True))
    site.write("hieradata/files/banner", "banner")
    site.write("hieradata/files/tree/b", "b")
    shutil.move(site.hieradata, site.root / "checkout/hieradata")
    site.hieradata.mkdir()


def test_it_travels_with_a_site(site, checkout):
    site.run("site", "pack", "checkout", "--output", "site.pack")
    for name in ("checkout", "site.pack"):
        site.apply("c", "--site", name, "--dry-run", "--save-plan", "plan")
        site.run("apply", "--plan", "plan")
        assert contents(site) == {"a": "banner", "tree/b": "b"}
        (site.out / "a").unlink()
        shutil.rmtree(site.out / "tree")


@pytest.mark.once
def test_a_rehearsal_finds_it(site, checkout, throwaway_host):
    on_host(site, """
        agent apply --class c --site checkout --rehearse >output
        says '+banner'
        fails test -e out/a
    """)
