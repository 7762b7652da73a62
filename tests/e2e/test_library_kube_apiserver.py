"""The class agent::kube_apiserver: with a real kubeadm on a throwaway host, and waiting for a real server."""

import difflib
import fcntl
import http.server
import json
import os
import shutil
import ssl
import subprocess
import threading
from pathlib import Path

import pytest
import yaml

from support.site import ROOT, run

CLASS = "agent::kube_apiserver"
MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
STAND_INS = ROOT / "tests/support/stand-ins"
# Later versions may drop v1beta3.
KUBEADM_PACKAGE = "kubernetes-node=1.34"
HOSTILE = "'; touch /tmp/x; ' $(id) \"q\" \\ é: #\n- no"
OLD_FLAGS = {"v1beta3": {"event-ttl": "2h", "oidc-client-id": "old", "profiling": "false"}}
OLD_FLAGS["v1beta4"] = [{"name": name, "value": value} for name, value in OLD_FLAGS["v1beta3"].items()]


@pytest.fixture(scope="module")
def kubeadm():
    """$KUBEADM, or conda-forge's build, which is kept under the user's cache folder."""
    if "KUBEADM" in os.environ:
        return Path(os.environ["KUBEADM"])
    cache = Path(os.environ["CALLERS_CACHE"], "manifest-agent-tests")
    program = cache / "kubernetes/bin/kubeadm"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            if not (micromamba := shutil.which("micromamba", path=os.environ["CALLERS_PATH"])):
                pytest.skip("needs a real kubeadm: set KUBEADM, or install micromamba")
            done = run(micromamba, "create", "-y", "-p", cache / "kubernetes", "-c", "conda-forge", KUBEADM_PACKAGE,
                       status=None, timeout=300, env={"HOME": os.environ["CALLERS_HOME"]})
            if done.returncode != 0:
                pytest.skip(f"cannot install kubeadm: {done.stderr[-300:]}")
    return program


def prepare(site, version="v1beta4", **parameters):
    site.write("out/cluster.yaml", yaml.safe_dump({
        "apiVersion": f"kubeadm.k8s.io/{version}", "kind": "ClusterConfiguration", "kubernetesVersion": "v1.34.0",
        "apiServer": {"extraArgs": OLD_FLAGS[version]}}))
    give(site, **parameters)


def give(site, **parameters):
    parameters = {"kubectl": STAND_INS / "kubectl", "kubeadm": STAND_INS / "kubeadm",
                  "kubeconfig": site.out / "admin.conf", "manifest": site.out / "manifest.yaml",
                  "work_directory": site.out / "work", "tries": 1, "try_sleep": 0,
                  "extra_args": {"oidc-client-id": "new"}, **parameters}
    data = {f"{CLASS}::{name}": value for name, value in parameters.items()}
    site.write("hieradata/runtime.yaml", json.dumps(data, default=str).encode())


def flags(path):
    command = yaml.safe_load(path.read_text())["spec"]["containers"][0]["command"]
    return dict(word.removeprefix("--").split("=", 1) for word in command[1:])


@pytest.mark.once
@pytest.mark.parametrize("version", ["v1beta3", "v1beta4"])
def test_parameters_reach_the_manifest_of_a_real_kubeadm(site, throwaway, kubeadm, version):
    shutil.copytree(ROOT / "hieradata", site.hieradata, dirs_exist_ok=True)
    prepare(site, version, kubeadm=kubeadm, manifest=MANIFEST, wait=False, extra_args={
        "oidc-username-prefix": HOSTILE, "event-ttl": None, "audit-log-maxage": 3, "anonymous-auth": False,
        "enable-admission-plugins": ["NodeRestriction", "AlwaysPullImages"]})
    throwaway(f"""
        {kubeadm} init phase control-plane apiserver --kubernetes-version v1.34.0 \\
            --apiserver-advertise-address 192.0.2.7 --apiserver-bind-port 16443
        class=platform::kubernetes::master::change_apiserver_parameters
        rm -f /tmp/x
        agent apply --class $class
        agent apply --class $class --detailed-exitcodes
        cp {MANIFEST} out/manifest.yaml
        [[ ! -e /tmp/x ]]
        """)
    written = flags(site.out / "manifest.yaml")
    assert written.items() >= {
        "oidc-issuer-url": "https://login.example.org/dex", "oidc-client-id": "stx-oidc-client-app",
        "oidc-username-prefix": HOSTILE, "audit-log-maxage": "3", "anonymous-auth": "false", "profiling": "false",
        "enable-admission-plugins": "NodeRestriction,AlwaysPullImages", "advertise-address": "192.0.2.7",
        "secure-port": "16443"}.items()
    assert "event-ttl" not in written
    stored = yaml.safe_load((site.out / "cluster.yaml").read_text())["apiServer"]["extraArgs"]
    assert isinstance(stored, type(OLD_FLAGS[version])) and "stx-oidc-client-app" in str(stored)
    assert {path.stat().st_mode & 0o777 for path in (site.out / "work").iterdir()} == {0o600}


@pytest.mark.once
def test_a_local_configuration_needs_no_cluster_and_an_edited_manifest_is_restored(site):
    prepare(site, config_file=site.out / "cluster.yaml", kubectl="false", wait=False, advertise_address="192.0.2.9")
    site.apply(CLASS)
    manifest = site.out / "manifest.yaml"
    manifest.write_text(manifest.read_text().replace("=new", "=edited"))
    site.apply(CLASS)
    assert flags(manifest).items() >= {"oidc-client-id": "new", "advertise-address": "192.0.2.9"}.items()


@pytest.fixture
def server(site):
    """An HTTPS server on loopback, which answers with its `status`."""
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
        "subjectAltName=IP:127.0.0.1", "-keyout", site.out / "key", "-out", site.out / "ca.pem")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(self.server.status if self.path == "/readyz" else 404)
            self.end_headers()

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(site.out / "ca.pem", site.out / "key")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.socket = context.wrap_socket(httpd.socket, server_side=True)
        threading.Thread(target=httpd.serve_forever, args=[0.05], daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.mark.once
def test_flags_are_stored_only_once_the_new_server_is_ready(site, server):
    options = {"endpoint": f"https://127.0.0.1:{server.server_port}", "ca_bundle": site.out / "ca.pem"}
    cluster = site.out / "cluster.yaml"
    server.status = 500
    prepare(site, **options, extra_args={"no-such-flag": "x"})
    assert "500" in site.apply(CLASS, status=1).output and "no-such-flag" not in cluster.read_text()

    # With the server down, the manifest can still be repaired.
    server.status = 200
    cluster.rename(site.out / "away")
    give(site, **{**options, "ca_bundle": "/etc/ssl/certs/ca-certificates.crt"})
    assert "CERTIFICATE_VERIFY_FAILED" in site.apply(CLASS, status=1).output
    assert "no-such-flag" not in flags(site.out / "manifest.yaml")

    (site.out / "away").rename(cluster)
    give(site, **options)
    with subprocess.Popen(["kube-apiserver", "-"], executable="cat", stdin=subprocess.PIPE):
        assert "still runs with its old flags" in site.apply(CLASS, status=1).output
    site.apply(CLASS)
    assert "value: new" in cluster.read_text()


HAND_EDITS = {
    "    - kube-apiserver\n": """\
    - kube-apiserver
    # Secrets are encrypted with this.
    - --encryption-provider-config=/etc/encryption/config.yaml
    - --tls-sni-cert-key=/a.crt,/a.key
    - --tls-sni-cert-key=/b.crt,/b.key
    - --audit-log-maxage
    - "7"
    - --enable-aggregator-routing
    - --event-ttl=9h
""",
    "    - --enable-bootstrap-token-auth=true\n": "",
    "--kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname": "--kubelet-preferred-address-types=Hostname",
    "    image: ": "    env:\n    - {name: HTTPS_PROXY, value: 'http://proxy.invalid:3128'}\n    image: ",
    "cpu: 250m": "cpu: 900m  # Measured.",
    "    volumeMounts:\n": "    volumeMounts:\n    - {name: encryption, mountPath: /etc/encryption, readOnly: true}\n",
    "  volumes:\n": "  volumes:\n  - {name: encryption, hostPath: {path: /etc/encryption}}\n",
}


def edited_manifest(site, kubeadm):
    """Leaves kubeadm's manifest, as an operator has edited it, in out/edited.yaml."""
    site.throwaway(f"""
        env -i {kubeadm} init phase control-plane apiserver --kubernetes-version v1.34.0 \\
            --apiserver-advertise-address 192.0.2.7
        cp {MANIFEST} out/edited.yaml
        """)
    text = (site.out / "edited.yaml").read_text()
    for old, new in HAND_EDITS.items():
        assert old in text
        text = text.replace(old, new)
    site.write("out/edited.yaml", text.encode())
    return text


@pytest.mark.once
def test_hand_edits_stay_a_dry_run_shows_the_diff_and_a_rollback_restores(site, throwaway, kubeadm):
    edited = edited_manifest(site, kubeadm)
    prepare(site, kubeadm=kubeadm, manifest=MANIFEST, wait=False,
            extra_args={"oidc-client-id": "new", "event-ttl": None, "audit-log-maxage": 3})
    throwaway(f"""
        install -D -m 600 out/edited.yaml {MANIFEST}
        cp out/cluster.yaml cluster.before
        agent apply --class {CLASS} --dry-run >out/dry
        agent apply --class {CLASS} --rehearse >out/rehearsed
        cmp {MANIFEST} out/edited.yaml
        cmp out/cluster.yaml cluster.before
        [[ ! -e out/work && $(find /etc/kubernetes | wc -l) == 3 ]]

        NO_PROXY=of-the-caller agent apply --class {CLASS}
        agent apply --class {CLASS} --detailed-exitcodes
        cp {MANIFEST} out/applied.yaml
        [[ $(find /etc/kubernetes | wc -l) == 3 ]]
        agent rollback
        cmp {MANIFEST} out/edited.yaml

        agent apply --class {CLASS}
        echo '# A note.' >>{MANIFEST}
        agent drift
        agent apply --class {CLASS} --detailed-exitcodes
        """)
    difference = difflib.ndiff(edited.splitlines(), (site.out / "applied.yaml").read_text().splitlines())
    changed = {line[0] + line[2:] for line in difference if line[0] in "+-"}
    assert changed == {"-    - --audit-log-maxage", '-    - "7"', "-    - --event-ttl=9h",
                       "+    - --audit-log-maxage=3", "+    - --oidc-client-id=new", "+    - --profiling=false"}
    assert all(line in (site.out / name).read_text() for line in changed for name in ("dry", "rehearsed"))


@pytest.mark.once
def test_changes_of_the_configuration_reach_an_edited_manifest(site, throwaway, kubeadm):
    edited_manifest(site, kubeadm)
    options = {"kubeadm": kubeadm, "manifest": MANIFEST, "wait": False, "config_file": site.out / "cluster.yaml"}

    def configure(name, flags, server, **parameters):
        site.write(f"{name}.config", yaml.safe_dump({
            "apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "kubernetesVersion": "v1.34.0",
            "apiServer": {"extraArgs": [{"name": flag, "value": value} for flag, value in flags.items()], **server}}))
        give(site, **options, **parameters)
        shutil.copy(site.hieradata / "runtime.yaml", site.root / f"{name}.data")

    volumes = [{"name": name, "hostPath": f"/srv/{name}", "mountPath": f"/srv/{name}"} for name in ("audit", "unused")]
    configure("first", {"profiling": "false", "v": "2"}, {"extraVolumes": volumes},
              extra_args={"audit-log-path": "/srv/audit/log"})
    configure("second", {"v": "4"}, {"extraEnvs": [{"name": "ANSWER", "value": "y"}]},
              extra_args={"oidc-client-id": "new"}, advertise_address="192.0.2.9")
    throwaway(f"""
        install -D -m 600 out/edited.yaml {MANIFEST}
        for name in first second; do
            cp $name.config out/cluster.yaml
            cp $name.data hieradata/runtime.yaml
            agent apply --class {CLASS}
            agent apply --class {CLASS} --detailed-exitcodes
        done
        cp {MANIFEST} out/applied.yaml
        """)
    text = (site.out / "applied.yaml").read_text()
    pod = yaml.safe_load(text)["spec"]
    server = pod["containers"][0]
    assert {"--v=4", "--audit-log-path=/srv/audit/log", "--oidc-client-id=new", "--advertise-address=192.0.2.9",
            "--encryption-provider-config=/etc/encryption/config.yaml"} <= set(server["command"])
    assert not any(gone in text for gone in ("profiling", "unused", "192.0.2.7", "bootstrap-token"))
    assert [entry["name"] for entry in server["env"]] == ["HTTPS_PROXY", "ANSWER"]
    assert {"audit", "encryption"} <= {mount["name"] for mount in server["volumeMounts"]}
    assert {mount["name"] for mount in server["volumeMounts"]} == {volume["name"] for volume in pod["volumes"]}
    assert all(kept in text for kept in ("value: 'y'", "# Secrets are encrypted", "900m  # Measured.")), text


@pytest.mark.once
def test_a_first_manifest_is_made_and_one_that_does_not_start_is_rolled_back(site, throwaway, kubeadm):
    options = {"kubeadm": kubeadm, "manifest": MANIFEST, "advertise_address": "192.0.2.7",
               "endpoint": f"file://{site.out}"}
    prepare(site, **options, extra_args={"no-such-flag": "x"})
    shutil.copy(site.hieradata / "runtime.yaml", site.root / "bad.data")
    give(site, **options)
    throwaway(f"""
        agent apply --class {CLASS} --dry-run | grep -e '+ *- --oidc-client-id=new'
        [[ ! -e /etc/kubernetes ]]
        touch out/readyz
        agent apply --class {CLASS}
        agent apply --class {CLASS} --detailed-exitcodes
        cp {MANIFEST} good.yaml
        rm out/readyz
        cp bad.data hieradata/runtime.yaml
        if agent apply --class {CLASS} --rollback-on-failure >output 2>&1; then exit 1; fi
        grep 'kube-apiserver.yaml: content restored' output
        cmp {MANIFEST} good.yaml
        """)


@pytest.mark.once
def test_a_manifest_as_people_save_it_keeps_its_form_and_a_broken_one_is_refused(site):
    prepare(site, config_file=site.out / "cluster.yaml", wait=False, extra_args={"oidc-client-id": "new", "v": None})
    manifest = site.out / "manifest.yaml"
    lines = ["\ufeff# Ours.", "spec:", "  containers:", "    - {name: helper, command: [sleep, '9']}",
             "    - name: kube-apiserver", "      args: [--v=9, --kept]", "      command:", "        - /go-runner",
             "        - --log-file=/log", "        - /bin/kube-apiserver", "        - --oidc_client_id=old"]
    manifest.write_bytes("\r\n".join(lines).encode())
    site.apply(CLASS)
    written = manifest.read_bytes().decode()
    assert written.startswith("\r\n".join(lines[:5])) and written.count("\n") == written.count("\r\n")
    server = yaml.safe_load(written)["spec"]["containers"][1]
    assert server["args"] == ["--kept"]
    assert server["command"] == ["/go-runner", "--log-file=/log", "/bin/kube-apiserver", "--event-ttl=2h",
                                 "--oidc-client-id=new", "--profiling=false"]

    for text, cause in ("spec: [", "is not YAML"), ("spec: {containers: [{command: [sh, -c, x]}]}", "is not a Pod"):
        manifest.write_text(text)
        assert cause in site.apply(CLASS, status=1).output and manifest.read_text() == text


@pytest.mark.once
@pytest.mark.parametrize("missing", [{"kubeadm": "/absent"}, {"kubectl": "false"}])
def test_a_dry_run_needs_neither_kubeadm_nor_the_cluster(site, missing):
    prepare(site, wait=False, **missing)
    manifest = site.write("out/manifest.yaml", "spec: {containers: [{command: [kube-apiserver]}]}")
    manifest.chmod(0o600)
    output = site.apply(CLASS, "--dry-run").output
    assert f"{manifest}]: its diff cannot be shown" in output and f"{manifest}]/content" in output
    site.apply(CLASS, status=1)


# Each ignores its options, and knows only the manifest's usual path.
WRITES = """mkdir -p /etc/kubernetes/manifests
flag=$(sed -n 's/.*oidc-client-id: /, --oidc-client-id=/p' "$config")
echo "spec: {containers: [{command: [kube-apiserver$flag]}]}" >$path"""
SCRIPTS = {"writes": WRITES, "needs its configuration": f'grep -q event-ttl "$config"\n{WRITES}',
           "edits": """grep -q oidc-client-id $path || sed -i 's/kube-apiserver/&, --oidc-client-id=new/' $path"""}


@pytest.mark.once
@pytest.mark.parametrize("script, sandbox", [*((name, "standard") for name in SCRIPTS), ("writes", "strict")])
def test_a_simple_script_can_stand_in_for_kubeadm(site, throwaway, script, sandbox):
    site.configure(classes=[{"name": CLASS, "sandbox": sandbox}])
    start = f'#!/bin/bash -e\nconfig=${{@: -1}} path={MANIFEST}\ncp "$config" /srv/seen\n'
    site.write("kubeadm", f"{start}{SCRIPTS[script]}\n").chmod(0o755)
    prepare(site, "v1beta3", kubeadm=site.root / "kubeadm", manifest=MANIFEST, wait=False)
    site.write("before", "spec: {containers: [{command: [kube-apiserver, --by-hand]}]}\n")
    throwaway(f"""
        agent apply --class {CLASS} --dry-run
        [[ ! -e /etc/kubernetes ]]
        install -D -m 600 before {MANIFEST}
        agent apply --class {CLASS} --dry-run | grep -e '+.*--oidc-client-id=new'
        cmp before {MANIFEST}
        agent apply --class {CLASS}
        grep 'oidc-client-id: new' /srv/seen
        agent apply --class {CLASS} --detailed-exitcodes
        grep -e --by-hand {MANIFEST}
        grep -e --oidc-client-id=new {MANIFEST}
        agent rollback
        cmp before {MANIFEST}
        """)
