"""A shipped site that has a type and files of its own."""

from support.site import Site


def test_a_changed_source_reaches_the_host(fleet):
    fleet.empower()
    host = fleet.add("worker-0")
    checkout = Site(fleet.folder / "checkout", fleet.agent)
    checkout.write("hieradata/global.yaml", """
        type_definitions:
          copy: { steps: [file: {title: "@HOST@/%{title}", source: "%{title}"}] }
        class_definitions:
          c: { steps: [copy: {title: banner}] }
        """.replace("@HOST@", str(host.site.out)))
    site = ("--site", checkout.root)
    for text in ("first", "second"):
        checkout.write("hieradata/files/banner", text)
        assert fleet.states(*site, "--class", "c") == {"worker-0": "applied"}
        assert (host.site.out / "banner").read_text() == text
    assert "no class 'copy'" in fleet.operator.run("fanout", *site, "--class", "copy", status=1).stderr
