:backends: [yaml, json]
:hierarchy: [runtime, "%{::host}", global]
:merge_behavior: native
:yaml:
  :datadir: /data
:json:
  :extension: js
