version: 5
defaults: { datadir: data, data_hash: yaml_data }
hierarchy:
  - { name: family, path: "%{facts.os.family}.yaml" }
  - { name: common, path: common.yaml }
