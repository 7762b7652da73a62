class_definitions:
  agent::kube_apiserver:
    description: Set flags of a Kubernetes API server that kubeadm manages, and wait until it is ready.
    parameters:
      extra_args:
        description: Flags, without their dashes. A null or empty value removes one. Others stay as they are.
        type: Hash[Pattern[/\A[a-z0-9][a-z0-9-]*\z/], Variant[Undef, ScalarData, Array[ScalarData]]]
      config_file:
        description: A kubeadm configuration to start from, in place of the cluster's. It is never changed.
        type: Optional[Pattern[/\A\//]]
        default: null
      kubeconfig:
        description: The credentials with which kubectl reads and updates the kubeadm-config ConfigMap.
        type: Pattern[/\A\//]
        default: /etc/kubernetes/admin.conf
      manifest:
        description: Where kubeadm writes the static Pod manifest.
        type: Pattern[/\A\//]
        default: /etc/kubernetes/manifests/kube-apiserver.yaml
      advertise_address:
        description: By default, the address in the present manifest.
        type: Optional[String[1]]
        default: null
      endpoint:
        description: The URL under which /readyz is asked. By default, the manifest's address and port.
        type: Optional[String[1]]
        default: null
      ca_bundle:
        description: The certificates by which the endpoint is verified.
        type: Pattern[/\A\//]
        default: /etc/kubernetes/pki/ca.crt
      wait: { description: Whether to wait until the server is ready., type: Boolean, default: true }
      tries: { description: How often to ask whether it is., type: "Integer[1]", default: 60 }
      try_sleep: { description: The seconds between two tries., type: Numeric, default: 3 }
      work_directory:
        description: A private folder for the working files.
        type: Pattern[/\A\//]
        default: /var/lib/kube-apiserver-config
      kubeadm: { description: The program., type: "String[1]", default: kubeadm }
      kubectl: { description: The program., type: "String[1]", default: kubectl }
      python: { description: A Python 3 with PyYAML., type: "String[1]", default: /usr/bin/python3 }
    steps:
      - file: { title: "%{work_directory}", ensure: directory, mode: 0700 }
      - file: { title: "%{work_directory}/helper.py", ensure: file, mode: 0600, template: kube_apiserver.py }
      - file:
          title: "%{work_directory}/flags.json"
          ensure: file
          mode: 0600
          template: kube_apiserver_flags.json.epp
      - exec:
          title: regenerate the API server's manifest
          environment: &environment
            ADVERTISE_ADDRESS: "%{advertise_address}"
            CA_BUNDLE: "%{ca_bundle}"
            CONFIG_FILE: "%{config_file}"
            ENDPOINT: "%{endpoint}"
            KUBEADM: "%{kubeadm}"
            KUBECONFIG: "%{kubeconfig}"
            KUBECTL: "%{kubectl}"
            MANIFEST: "%{manifest}"
            PYTHON: "%{python}"
            WORK: "%{work_directory}"
          unless: |
            set -o pipefail
            cd "$WORK" && "$PYTHON" helper.py fetch | "$PYTHON" helper.py fingerprint | cmp -s - applied
          command: |
            umask 077; cd "$WORK"
            "$PYTHON" helper.py fetch >cluster.yaml.new
            mv cluster.yaml.new cluster.yaml
            "$PYTHON" helper.py merge <cluster.yaml >kubeadm.yaml
            "$KUBEADM" init phase control-plane apiserver --config kubeadm.yaml
            "$PYTHON" helper.py verify
            "$PYTHON" helper.py fingerprint <cluster.yaml >applied
      - exec:
          title: wait for the API server
          environment: *environment
          unless: &ready '"$PYTHON" "$WORK/helper.py" ready'
          command: *ready
          tries: "%{tries}"
          try_sleep: "%{try_sleep}"
        when: $wait
      # Last, so that flags with which the server does not start never reach the other control-plane hosts.
      - exec:
          title: store the API server's flags in the cluster
          environment: *environment
          unless: '"$PYTHON" "$WORK/helper.py" stored'
          command: '"$PYTHON" "$WORK/helper.py" store'
          tries: 3
          try_sleep: "%{try_sleep}"
        when: $config_file == undef
