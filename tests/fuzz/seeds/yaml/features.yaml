%YAML 1.1
---
base: &base {a: 1, b: [0644, 0x1F, 1_000, "0,1", 1:30.5, -.inf, ~, yes, ::1, 2024-01-31 10:00:00]}
class_definitions:
  <<: [*base, {c: !!binary aGk=}]
  ? [complex]
  : !!float 3
:symbol: !!python/unicode '5000'
block: |+
  text
folded: >-
  "\u00e9"
base: again
---
second
