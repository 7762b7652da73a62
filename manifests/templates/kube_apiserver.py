"""The parts of the class agent::kube_apiserver that read YAML. This is a template, which carries its settings.

kubeadm makes a manifest from its configuration alone, and knows nothing of what was done to the present one. So it
runs where it cannot reach that, and three Pods are merged: `base`, which kubeadm made last time, `present`, and `new`,
which it makes now. What differs between `base` and `present` is the operator's, and stays. Only `store` changes
anything: the agent writes what `manifest` and `record` print.
"""

import base64
import contextlib
import copy
import difflib
import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

# A name and a value on each line. In Base64, no value can be taken for Python.
GIVEN = """
<%- $extra_args.map |$flag, $value| { ["--${flag}", [$value].flatten.join(',')] }.convert_to(Hash).with |$flags| {
    $flags + {address => $advertise_address, ca_bundle => $ca_bundle, config_file => $config_file,
              endpoint => $endpoint, kubeadm => $kubeadm, kubeconfig => $kubeconfig, kubectl => $kubectl,
              manifest => $manifest, work => $work_directory} }.each |$key, $text| { -%>
<%= $key %> <%= String(Binary("${text}", '%r'), '%B') %>
<%- } -%>
"""
SETTINGS = {name: os.fsdecode(base64.b64decode(value))
            for name, _, value in (line.partition(" ") for line in GIVEN.splitlines() if line)}
# An empty value means that the flag must go.
WANTED = {name[2:]: value for name, value in sorted(SETTINGS.items()) if name.startswith("--")}
WORK = Path(SETTINGS["work"])
MANIFEST = Path(SETTINGS["manifest"])
KUBEADM_MANIFEST = Path("/etc/kubernetes/manifests/kube-apiserver.yaml")
SERVER = "kube-apiserver"
REQUEST_SECONDS = 15
# Whether extraArgs is a list of names and values, and not a map.
HAS_LIST = {"kubeadm.k8s.io/v1beta2": False, "kubeadm.k8s.io/v1beta3": False, "kubeadm.k8s.io/v1beta4": True}
CLONE_NEWNS, CLONE_NEWUSER, MS_BIND, MS_REC, MS_SLAVE = 0x20000, 0x10000000, 0x1000, 0x4000, 0x80000
ABSENT = object()
Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


# kubeadm's configuration

def kubectl(verb, *arguments):
    command = [SETTINGS["kubectl"], "--kubeconfig", SETTINGS["kubeconfig"], "--namespace", "kube-system",
               f"--request-timeout={REQUEST_SECONDS}s", verb, "configmap", "kubeadm-config", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def cluster_text():
    return kubectl("get", "--output", "jsonpath={.data.ClusterConfiguration}")


def parse(text):
    return [document for document in yaml.load_all(text, Loader) if document]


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
    given = {name: value for name, value in WANTED.items() if value}
    server = section(cluster, "apiServer")
    if HAS_LIST[cluster["apiVersion"]]:
        others = [entry for entry in server.get("extraArgs") or [] if entry["name"] not in WANTED]
        flags = others + [{"name": name, "value": value} for name, value in given.items()]
        server["extraArgs"] = sorted(flags, key=lambda entry: entry["name"])
    else:
        others = {name: value for name, value in (server.get("extraArgs") or {}).items() if name not in WANTED}
        server["extraArgs"] = {**others, **given}
    return cluster


def flag_pairs(cluster):
    flags = section(cluster, "apiServer").get("extraArgs") or {}
    return sorted(flags.items() if isinstance(flags, dict) else ((entry["name"], entry["value"]) for entry in flags))


def fetch(last):
    """The configuration to start from. The last copy lets a run repair a server that does not start."""
    try:
        return (Path(SETTINGS["config_file"]).read_bytes() if SETTINGS["config_file"] else cluster_text()).decode()
    except subprocess.CalledProcessError:
        # Version 0.1.0 keeps its copy in a file of its own.
        if not last and not (WORK / "cluster.yaml").exists():
            raise
        print("the cluster does not answer: using the last copy of its configuration", file=sys.stderr)
        return last["source"] if last else (WORK / "cluster.yaml").read_text()


def keep_endpoint(documents, pod, address=None):
    """Without it kubeadm would move the server to the address of the default route, and to port 6443."""
    cluster = find(documents, "ClusterConfiguration")
    if not find(documents, "InitConfiguration"):
        documents.append({"apiVersion": cluster["apiVersion"], "kind": "InitConfiguration"})
    endpoint = section(find(documents, "InitConfiguration"), "localAPIEndpoint")
    flags = {**flag_values(pod), **dict(flag_pairs(cluster))}
    address = address or endpoint.get("advertiseAddress") or flags.get("advertise-address")
    port = endpoint.get("bindPort") or flags.get("secure-port")
    if address:
        endpoint["advertiseAddress"] = address
    if port:
        endpoint["bindPort"] = int(port)
    return documents


def wanted_configuration(source, pod):
    documents = parse(source)
    merge_flags(documents)
    return keep_endpoint(documents, pod, SETTINGS["address"])


def bare_configuration(documents, pod):
    """What to compare with when nothing is known of the manifest's past."""
    cluster = find(documents, "ClusterConfiguration")
    bare = {key: cluster[key] for key in ("apiVersion", "kind", "kubernetesVersion") if key in cluster}
    bare["apiServer"] = {"extraArgs": [] if HAS_LIST[cluster["apiVersion"]] else {}}
    return keep_endpoint([bare], pod)


# Running kubeadm

def divert(scratch):
    """In kubeadm's process: its manifest lands in `scratch`, while all else in that folder stays in sight."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)

    def check(result):
        if result != 0:
            raise OSError(ctypes.get_errno(), "cannot make a mount namespace")

    def mount(source, target, flags):
        check(libc.mount(bytes(source), bytes(target), None, ctypes.c_ulong(flags | MS_REC), None))

    user, group = os.geteuid(), os.getegid()
    check(libc.unshare(CLONE_NEWNS | (CLONE_NEWUSER if user else 0)))
    if user:
        for name, text in ("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1"):
            Path("/proc/self", name).write_text(text)
    mount(b"none", b"/", MS_SLAVE)
    folder = MANIFEST.parent.resolve(strict=True)
    if MANIFEST.exists():
        (scratch / MANIFEST.name).write_bytes(MANIFEST.read_bytes())
    for entry in folder.iterdir():
        if entry.name == MANIFEST.name:
            continue
        place = scratch / entry.name
        if entry.is_symlink():
            place.symlink_to(os.readlink(entry))
            continue
        (place.mkdir if entry.is_dir() else place.touch)()
        mount(entry, place, MS_BIND)
    mount(scratch, folder, MS_BIND)
    if KUBEADM_MANIFEST.parent.is_dir() and KUBEADM_MANIFEST.parent.resolve() != folder:
        mount(scratch, KUBEADM_MANIFEST.parent, MS_BIND)


@contextlib.contextmanager
def guarding(path, output):
    """A script in kubeadm's place may ignore --dry-run. What it writes goes to `output`, and `path` is put back."""
    def read():
        return path.read_bytes() if path.is_file() else None

    before, folders = read(), [folder for folder in path.parents if not folder.exists()]
    try:
        yield
    finally:
        if (after := read()) != before:
            (output / path.name).write_bytes(after or b"")
            if before is None:
                path.unlink()
            else:
                path.write_bytes(before)
        for folder in folders:
            with contextlib.suppress(OSError):
                folder.rmdir()


def generate(documents):
    """The manifest that kubeadm makes of a configuration, as text."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        config, diverted, dry = (Path(folder, name) for name in ("kubeadm.yaml", "diverted", "dry"))
        config.write_text(dump(*documents))

        def kubeadm(output, *options, **how):
            output.mkdir()
            command = [SETTINGS["kubeadm"], "init", "phase", "control-plane", "apiserver", *options, "--config", config]
            environment = {**os.environ, "MANIFEST": str(output / MANIFEST.name),
                           "KUBEADM_INIT_DRYRUN_DIR": str(output)}
            return output, subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                          check=False, **how)

        # Not every kubeadm has --dry-run for this phase, and not every host allows a namespace.
        try:
            output, done = kubeadm(diverted, preexec_fn=lambda: divert(diverted))
        except subprocess.SubprocessError:
            with guarding(MANIFEST, dry):
                output, done = kubeadm(dry, "--dry-run")
        if done.returncode != 0:
            sys.exit(f"{done.stdout.decode(errors='replace')}kubeadm returned {done.returncode}")
        for path in output / KUBEADM_MANIFEST.name, output / MANIFEST.name:
            if path.is_file() and (text := path.read_bytes().decode()):
                return text
        sys.exit(f"kubeadm did not write {MANIFEST}")


def without_own_proxies(pod, documents):
    """kubeadm copies these from its environment, which depends on who has started the agent."""
    server = find(documents, "ClusterConfiguration")["apiServer"]
    configured = {entry["name"] for entry in server.get("extraEnvs") or []}
    container = server_of(pod)
    variables = [entry for entry in container.pop("env", [])
                 if entry["name"] in configured or not entry["name"].lower().endswith("_proxy")]
    if variables:
        container["env"] = variables
    return pod


# Pods

def server_of(pod):
    containers = pod["spec"]["containers"]
    return next((container for container in containers if container.get("name") == SERVER), containers[0])


def split_command(container):
    """The words up to the server's name, which a wrapper may precede, and those after it."""
    command = container["command"]
    end = 1 + next(i for i, word in enumerate(command) if word[:1] != "-" and os.path.basename(word) == SERVER)
    return command[:end], command[end:]


def load_pod(text, name):
    try:
        pod = yaml.load(text, Loader)
        split_command(server_of(pod))
        flag_values(pod)
        return pod
    except yaml.YAMLError as error:
        sys.exit(f"{name} is not YAML: {error}")
    except (AttributeError, LookupError, StopIteration, TypeError):
        sys.exit(f"{name} is not a Pod whose command is a list of strings with {SERVER} among them")


def present_manifest():
    """Its text and its Pod, or None."""
    text = MANIFEST.read_bytes().decode() if MANIFEST.exists() else ""
    return text, load_pod(text, MANIFEST) if text.strip() else None


def grouped(words):
    """Each flag's name with its words: one for --name=value, two for --name value."""
    groups = []
    for word in words:
        if word.startswith("-") or not groups:
            groups.append((word.lstrip("-").partition("=")[0].replace("_", "-"), []))
        groups[-1][1].append(word)
    return groups


def arguments_of(pod):
    return split_command(server_of(pod))[1] + (server_of(pod).get("args") or []) if pod else []


def flag_values(pod):
    return {name: words[1] if len(words) > 1 else words[0].partition("=")[2]
            for name, words in grouped(arguments_of(pod))}


def keyed(items):
    """A list of containers, variables, volumes or mounts as a map; None for any other value."""
    if not isinstance(items, list) or not all(isinstance(item, dict) and "name" in item for item in items):
        return None
    keys = [item.get("mountPath", item["name"]) for item in items]
    return {(key, keys[:i].count(key)): item for i, (key, item) in enumerate(zip(keys, items))}


def merge(base, present, new):
    """Where both the operator and kubeadm have changed a value, the operator's stays."""
    if present == base or new == base:
        return new if present == base else present
    if isinstance(present, dict) and isinstance(new, dict):
        base = base if isinstance(base, dict) else {}
        values = {key: merge(*(side.get(key, ABSENT) for side in (base, present, new))) for key in {**present, **new}}
        return {key: value for key, value in values.items() if value is not ABSENT}
    sides = [keyed([] if side is ABSENT else side) for side in (base, present, new)]
    if None in sides:
        return present
    return list(merge(*sides).values()) or (present if present == [] else ABSENT)


def merge_arguments(base, present, new, named, kept):
    """The server's `command` and `args`. Flags in `named` are as kubeadm has them now, and those in `kept` stay."""
    def by_name(pod):
        flags = {}
        for name, words in grouped(arguments_of(pod)):
            flags.setdefault(name, []).extend(words)
        return flags

    old, found, made = by_name(base), by_name(present), by_name(new)
    changes = {name: made.get(name, []) for name in {**found, **made} if found.get(name) != made.get(name) and
               (name in named or name not in kept and found.get(name) == old.get(name))}
    start, rest = split_command(server_of(present))
    lists = [], []
    for groups, words in zip(lists, (rest, server_of(present).get("args") or [])):
        for name, group in grouped(words):
            groups.append((name, changes.get(name, group)))
            if name in changes:
                changes[name] = []
    for name, group in changes.items():
        place = next((i for i, (other, _) in enumerate(lists[0]) if other > name), len(lists[0]))
        lists[0].insert(place, (name, group))
    command, args = ([word for _, group in groups for word in group] for groups in lists)
    return start + command, args


def keep_needed_volumes(pod, present):
    """A flag without its file stops the server, and so does a mount without its volume."""
    def covers(mount, path):
        return f"{path}/".startswith(mount["mountPath"].rstrip("/") + "/")

    server = server_of(pod)
    paths = [path for word in arguments_of(pod) for path in re.split("[=,:]", word) if path.startswith("/")]
    for mount in server_of(present).get("volumeMounts") or []:
        mounts = server.get("volumeMounts") or []
        if any(covers(mount, path) and not any(covers(other, path) for other in mounts) for path in paths):
            server["volumeMounts"] = [*mounts, mount]
    used = {mount["name"] for container in pod["spec"]["containers"] for mount in container.get("volumeMounts") or []}
    for volume in present["spec"].get("volumes") or []:
        volumes = pod["spec"].get("volumes") or []
        if volume["name"] in used and all(other["name"] != volume["name"] for other in volumes):
            pod["spec"]["volumes"] = [*volumes, volume]


def merge_pods(base, present, new, kept):
    named = {*WANTED, *["advertise-address"] * bool(SETTINGS["address"])}
    command, args = merge_arguments(base, present, new, named, kept)
    # The server is one container on all sides, whatever it is called.
    base, new = copy.deepcopy(base), copy.deepcopy(new)
    for side in base, new:
        server_of(side).update(name=server_of(present).get("name"), command=server_of(present)["command"])
    pod = copy.deepcopy(merge(base, present, new))
    server_of(pod)["command"] = command
    if server_of(present).get("args"):
        server_of(pod)["args"] = args
    keep_needed_volumes(pod, present)
    return pod


# Writing YAML

class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, _):
        return True


# Kubernetes reads these as booleans and numbers, so as strings they need quotes.
Dumper.add_implicit_resolver("tag:yaml.org,2002:float",
                             re.compile(r"([yn]|[-+]?(0[box]\w+|\.?\d[\d_]*\.?\d*(e[-+]?\d+)?))$", re.IGNORECASE), None)


def dump(*documents):
    return yaml.dump_all(documents, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)


def is_block(node):
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def last_line(node):
    """Of a block, its own end lies past the comments that follow it."""
    if is_block(node):
        return last_line(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return node.end_mark.line - (node.end_mark.column == 0)


def line_edits(node, old, new):
    """For a block: which lines to replace with which entries, and at which column those start."""
    is_map = isinstance(old, dict)
    olds, news = ([{key: value[key]} for key in value] if is_map else [[item] for item in value]
                  for value in (old, new))
    nodes = node.value if is_map else [(item, item) for item in node.value]
    column = node.start_mark.column
    texts = ([json.dumps(entry, sort_keys=True, default=str) for entry in side] for side in (olds, news))
    for action, i, i_end, j, j_end in difflib.SequenceMatcher(None, *texts, autojunk=False).get_opcodes():
        while action != "equal" and (i < i_end or j < j_end):
            if i == i_end:
                line = last_line(nodes[i - 1][1]) + 1 if i else nodes[0][0].start_mark.line
                yield line, line, column, news[j]
            else:
                first, value = nodes[i]
                entry = news[j] if j < j_end else None
                key = next(iter(olds[i])) if is_map else 0
                inner = entry[key] if entry and (not is_map or key in entry) else None
                if inner and is_block(value) and isinstance(inner, type(olds[i][key])):
                    yield from line_edits(value, olds[i][key], inner)
                else:
                    yield first.start_mark.line, last_line(value) + 1, column, entry
            i, j = min(i + 1, i_end), min(j + 1, j_end)


def rewrite(text, old, new):
    """Changes only the lines that differ, so that comments stay. Text that does not allow it is written anew."""
    if new == old:
        return text
    ending = "\r\n" if "\r\n" in text else "\n"
    lines = (text if text.endswith("\n") else text + ending).splitlines(keepends=True)
    try:
        for start, end, column, entry in reversed(list(line_edits(yaml.compose(text), old, new))):
            made = [" " * column + line + ending for line in dump(entry).splitlines()] if entry else []
            if made and end > start:
                # The dash of a list's item may share the line.
                made[0] = lines[start][:column] + made[0][column:]
            lines[start:end] = made
        if yaml.safe_load("".join(lines)) == new:
            return "".join(lines)
    except (LookupError, yaml.YAMLError):
        pass
    return dump(new)


# Actions

def read_json(name):
    """None unless it holds a map. flags.json has control characters as they are."""
    try:
        value = json.loads((WORK / name).read_bytes(), strict=False)
    except (FileNotFoundError, ValueError):
        return None
    return value if isinstance(value, dict) else None


def settle():
    """The manifest as it is to be, and the record of what kubeadm makes of the configuration."""
    text, present = present_manifest()
    last = read_json("applied")
    source = fetch(last)
    documents = wanted_configuration(source, present)
    made = {"configuration": json.dumps(documents, sort_keys=True, default=str), "flags": WANTED}
    earlier, earlier_text = (json.loads(last["configuration"]), last["manifest"]) if last else (documents, None)
    if present and not last:
        # A wrapper of kubeadm may insist on the whole configuration. All that differs then counts as an edit.
        with contextlib.suppress(SystemExit):
            bare = bare_configuration(documents, present)
            earlier, earlier_text = bare, generate(bare)
    if last and made.items() <= last.items() and present:
        made = last
    else:
        made.update(source=source, manifest=generate(documents))
    new = load_pod(made["manifest"], "kubeadm's manifest")
    if missing := [name for name, value in WANTED.items() if value and f"--{name}={value}" not in arguments_of(new)]:
        sys.exit(f"kubeadm did not put these flags into {MANIFEST}: {', '.join(missing)}")
    if not present:
        return made["manifest"], made

    base = load_pod(earlier_text or made["manifest"], "kubeadm's manifest")
    # With no cluster to store them in, flags with which the server has started stay as if added by hand.
    started = read_json("flags.json") or {} if last and SETTINGS["config_file"] else {}
    kept = {name for name, value in started.items() if last["flags"].get(name) == value}
    pod = merge_pods(without_own_proxies(base, earlier), present, without_own_proxies(new, documents), kept)
    return rewrite(text, present, pod), made


def manifest():
    sys.stdout.buffer.write(settle()[0].encode())


def record():
    """It moves on only with the manifest, which a dry run does not write."""
    last = read_json("applied")
    found = MANIFEST.read_bytes() if MANIFEST.exists() else b""
    digest = hashlib.sha256(found).hexdigest()
    if not last or (last["digest"], last["flags"]) != (digest, WANTED):
        text, made = settle()
        last = {"digest": digest, **made} if text.encode() == found else last
    print(json.dumps(last, sort_keys=True))


def old_server_is_running(pod):
    """For a moment after its manifest changes, the old server still answers that it is ready."""
    wanted = [word.replace("$$", "$").encode() for word in arguments_of(pod)]
    for process in Path("/proc").glob("[0-9]*"):
        try:
            program, *arguments = (process / "cmdline").read_bytes()[:-1].split(b"\0")
            if os.path.basename(program) == b"kube-apiserver" and arguments != wanted and \
                    os.readlink(process / "ns/net") == os.readlink("/proc/self/ns/net"):
                return True
        except OSError:
            continue
    return False


def ready():
    # These take longer to load than all the other actions take to run.
    import ssl
    import urllib.request

    pod = present_manifest()[1]
    if old_server_is_running(pod):
        sys.exit("the API server still runs with its old flags")
    address = flag_values(pod).get("advertise-address") or "localhost"
    host = f"[{address}]" if ":" in address else address
    url = (SETTINGS["endpoint"] or f"https://{host}:{flag_values(pod).get('secure-port')}").rstrip("/") + "/readyz"
    handlers = [urllib.request.ProxyHandler({})]
    try:
        if url.startswith("https:"):
            context = ssl.create_default_context(cafile=SETTINGS["ca_bundle"])
            handlers.append(urllib.request.HTTPSHandler(context=context))
        urllib.request.build_opener(*handlers).open(url, timeout=REQUEST_SECONDS).close()
    except OSError as error:
        sys.exit(f"cannot get {url} with the CA bundle {SETTINGS['ca_bundle']}: {error}")


def stored():
    text = cluster_text()
    if flag_pairs(merge_flags(parse(text))) != flag_pairs(find(parse(text), "ClusterConfiguration")):
        sys.exit("the cluster's configuration lacks the flags")


def store():
    os.umask(0o077)
    patch = {"data": {"ClusterConfiguration": dump(merge_flags(parse(cluster_text())))}}
    (WORK / "patch.json").write_text(json.dumps(patch))
    kubectl("patch", "--type", "merge", "--patch-file", WORK / "patch.json")


if __name__ == "__main__":
    ACTIONS = {action.__name__: action for action in (manifest, record, ready, stored, store)}
    try:
        ACTIONS[sys.argv[1]]()
    except subprocess.CalledProcessError as error:
        sys.exit(f"kubectl returned {error.returncode}")
    except (OSError, ValueError, yaml.YAMLError) as error:
        sys.exit(str(error))
