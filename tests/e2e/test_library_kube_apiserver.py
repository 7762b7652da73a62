"""The class agent::kube_apiserver: with a real kubeadm on a throwaway host, and waiting for a real server."""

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
    manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
    shutil.copytree(ROOT / "hieradata", site.hieradata, dirs_exist_ok=True)
    prepare(site, version, kubeadm=kubeadm, manifest=manifest, wait=False, extra_args={
        "oidc-username-prefix": HOSTILE, "event-ttl": None, "audit-log-maxage": 3, "anonymous-auth": False,
        "enable-admission-plugins": ["NodeRestriction", "AlwaysPullImages"]})
    throwaway(f"""
        {kubeadm} init phase control-plane apiserver --kubernetes-version v1.34.0 \\
            --apiserver-advertise-address 192.0.2.7 --apiserver-bind-port 16443
        class=platform::kubernetes::master::change_apiserver_parameters
        rm -f /tmp/x
        agent apply --class $class
        agent apply --class $class --detailed-exitcodes
        cp {manifest} out/manifest.yaml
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
