"""The parts of the class agent::kube_apiserver that read YAML. Its settings come from the environment."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

WORK = Path(os.environ["WORK"])
MANIFEST = Path(os.environ["MANIFEST"])
REQUEST_SECONDS = 15
# Whether extraArgs is a list of names and values, and not a map.
HAS_LIST = {"kubeadm.k8s.io/v1beta2": False, "kubeadm.k8s.io/v1beta3": False, "kubeadm.k8s.io/v1beta4": True}


def wanted_flags():
    """An empty value means that the flag must go. The file holds control characters as they are."""
    return json.loads((WORK / "flags.json").read_bytes(), strict=False)


def kubectl(verb, *arguments):
    command = [os.environ["KUBECTL"], "--kubeconfig", os.environ["KUBECONFIG"], "--namespace", "kube-system",
               f"--request-timeout={REQUEST_SECONDS}s", verb, "configmap", "kubeadm-config", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def cluster_text():
    return kubectl("get", "--output", "jsonpath={.data.ClusterConfiguration}")


def parse(text):
    return [document for document in yaml.safe_load_all(text) if document]


def find(documents, kind):
    return next((item for item in documents if isinstance(item, dict) and item.get("kind") == kind), None)


def section(parent, name):
    parent[name] = parent.get(name) or {}
    return parent[name]


def merge_flags(documents):
    """Returns the ClusterConfiguration, with the flags now in it."""
    cluster = find(documents, "ClusterConfiguration")
    if not cluster:
        sys.exit("kubeadm's configuration has no ClusterConfiguration")
    if cluster.get("apiVersion") not in HAS_LIST:
        sys.exit(f"kubeadm's configuration has the unknown apiVersion {cluster.get('apiVersion')}")
    wanted = wanted_flags()
    given = {name: value for name, value in wanted.items() if value}
    server = section(cluster, "apiServer")
    if HAS_LIST[cluster["apiVersion"]]:
        others = [entry for entry in server.get("extraArgs") or [] if entry["name"] not in wanted]
        flags = others + [{"name": name, "value": value} for name, value in given.items()]
        server["extraArgs"] = sorted(flags, key=lambda entry: entry["name"])
    else:
        others = {name: value for name, value in (server.get("extraArgs") or {}).items() if name not in wanted}
        server["extraArgs"] = {**others, **given}
    return cluster


def manifest_arguments():
    if not MANIFEST.exists():
        return []
    return yaml.safe_load(MANIFEST.read_bytes())["spec"]["containers"][0]["command"][1:]


def manifest_flag(name):
    prefix = f"--{name}="
    return next((word[len(prefix):] for word in manifest_arguments() if word.startswith(prefix)), None)


def keep_endpoint(documents, version):
    """Without it kubeadm would move the server to the address of the default route, and to port 6443."""
    if not find(documents, "InitConfiguration"):
        documents.append({"apiVersion": version, "kind": "InitConfiguration"})
    endpoint = section(find(documents, "InitConfiguration"), "localAPIEndpoint")
    address = os.environ["ADVERTISE_ADDRESS"] or endpoint.get("advertiseAddress") or manifest_flag("advertise-address")
    port = endpoint.get("bindPort") or manifest_flag("secure-port")
    if address:
        endpoint["advertiseAddress"] = address
    if port:
        endpoint["bindPort"] = int(port)


def merged_text():
    documents = parse(sys.stdin.buffer.read())
    keep_endpoint(documents, merge_flags(documents)["apiVersion"])
    return yaml.safe_dump_all(documents)


def old_server_is_running():
    """For a moment after its manifest changes, the old server still answers that it is ready."""
    wanted = [word.replace("$$", "$").encode() for word in manifest_arguments()]
    for process in Path("/proc").glob("[0-9]*"):
        try:
            program, *arguments = (process / "cmdline").read_bytes()[:-1].split(b"\0")
            if os.path.basename(program) == b"kube-apiserver" and arguments != wanted and \
                    os.readlink(process / "ns/net") == os.readlink("/proc/self/ns/net"):
                return True
        except OSError:
            continue
    return False


def fetch():
    """Prints the configuration to start from. The last copy lets a run repair a server that does not start."""
    try:
        text = Path(os.environ["CONFIG_FILE"]).read_bytes() if os.environ["CONFIG_FILE"] else cluster_text()
    except subprocess.CalledProcessError:
        if not (WORK / "cluster.yaml").exists():
            raise
        print("the cluster does not answer: using the last copy of its configuration", file=sys.stderr)
        text = (WORK / "cluster.yaml").read_bytes()
    sys.stdout.buffer.write(text)


def merge():
    print(merged_text(), end="")


def fingerprint():
    print(hashlib.sha256(merged_text().encode() + MANIFEST.read_bytes()).hexdigest())


def verify():
    arguments = manifest_arguments()
    missing = [name for name, value in wanted_flags().items() if value and f"--{name}={value}" not in arguments]
    if missing or not arguments:
        sys.exit(f"kubeadm did not put these flags into {MANIFEST}: {', '.join(missing) or 'any'}")


def ready():
    # These take longer to load than all the other actions take to run.
    import ssl
    import urllib.request

    if old_server_is_running():
        sys.exit("the API server still runs with its old flags")
    address = manifest_flag("advertise-address") or "localhost"
    host = f"[{address}]" if ":" in address else address
    url = (os.environ["ENDPOINT"] or f"https://{host}:{manifest_flag('secure-port')}").rstrip("/") + "/readyz"
    handlers = [urllib.request.ProxyHandler({})]
    try:
        if url.startswith("https:"):
            context = ssl.create_default_context(cafile=os.environ["CA_BUNDLE"])
            handlers.append(urllib.request.HTTPSHandler(context=context))
        urllib.request.build_opener(*handlers).open(url, timeout=REQUEST_SECONDS).close()
    except OSError as error:
        sys.exit(f"cannot get {url} with the CA bundle {os.environ['CA_BUNDLE']}: {error}")


def flag_pairs(cluster):
    flags = section(cluster, "apiServer").get("extraArgs") or {}
    return sorted(flags.items() if isinstance(flags, dict) else ((entry["name"], entry["value"]) for entry in flags))


def stored():
    text = cluster_text()
    if flag_pairs(merge_flags(parse(text))) != flag_pairs(find(parse(text), "ClusterConfiguration")):
        sys.exit("the cluster's configuration lacks the flags")


def store():
    os.umask(0o077)
    patch = {"data": {"ClusterConfiguration": yaml.safe_dump(merge_flags(parse(cluster_text())))}}
    (WORK / "patch.json").write_text(json.dumps(patch))
    kubectl("patch", "--type", "merge", "--patch-file", WORK / "patch.json")


if __name__ == "__main__":
    ACTIONS = {action.__name__: action for action in (fetch, merge, fingerprint, verify, ready, stored, store)}
    try:
        ACTIONS[sys.argv[1]]()
    except subprocess.CalledProcessError as error:
        sys.exit(f"kubectl returned {error.returncode}")
    except (OSError, ValueError, yaml.YAMLError) as error:
        sys.exit(str(error))
