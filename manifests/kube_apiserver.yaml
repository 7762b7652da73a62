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
      - file:
          title: "%{work_directory}/helper.py"
          mode: 0600
          template: kube_apiserver.py
          show_diff: false
      - exec:
          title: make the folder of the API server's manifest
          environment: { MANIFEST: "%{manifest}" }
          creates: "%{manifest}"
          unless: test -d "${MANIFEST%/*}/"
          command: umask 077; mkdir -p -- "${MANIFEST%/*}"
      # A dry run has not written the helper, so these two get it on their standard input.
      - file:
          title: "%{manifest}"
          links: follow
          mode: 0600
          template: kube_apiserver.py
          filter: ["%{python}", "-", manifest]
      - file:
          title: "%{work_directory}/applied"
          mode: 0600
          template: kube_apiserver.py
          filter: ["%{python}", "-", record]
          show_diff: false
      - exec:
          title: wait for the API server
          environment: &environment { PYTHON: "%{python}", WORK: "%{work_directory}" }
          unless: &ready '"$PYTHON" "$WORK/helper.py" ready'
          command: *ready
          tries: "%{tries}"
          try_sleep: "%{try_sleep}"
        when: $wait
      # Last, so that flags with which the server does not start neither stay nor reach other control-plane hosts.
      - file: { title: "%{work_directory}/flags.json", mode: 0600, template: kube_apiserver_flags.json.epp }
        when: $config_file != undef
      - exec:
          title: store the API server's flags in the cluster
          environment: *environment
          unless: '"$PYTHON" "$WORK/helper.py" stored'
          command: '"$PYTHON" "$WORK/helper.py" store'
          tries: 3
          try_sleep: "%{try_sleep}"
        when: $config_file == undef
