version: 5
defaults: { datadir: ., data_hash: yaml_data }
hierarchy:
  - { name: one host, path: "hosts/%{this_host.name}.yaml" }
  - { name: one kind of host, path: "roles/%{this_host.personality}.yaml" }
  - { name: all hosts, path: global.yaml }
  - { name: classes, glob: "classes/*.yaml" }
