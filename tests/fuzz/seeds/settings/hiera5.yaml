version: 5
defaults: { datadir: data, data_hash: yaml_data }
hierarchy:
  - { name: host, path: "hosts/%{facts.hostname}.yaml" }
  - { name: several, paths: [a.json, b.json], data_hash: json_data, options: {} }
  - { name: globs, globs: ["**/*.yaml"], datadir: more }
  - { name: mapped, mapped_paths: [roles, role, "%{role}.yaml"] }
default_hierarchy:
  - { name: defaults, glob: "*.yaml" }
