c::port: 80
class_definitions:
  base: {parameters: {n: {type: Integer, default: 010}}, sandbox: strict}
  inner: {description: Text, steps: []}
  c:
    parameters:
      port: {type: "Optional[Integer]", description: A port}
      names: {default: [a, "%{port}"], type: Array}
    include: [inner]
    steps:
      - step: &common {title: one, command: "echo %{port} $port", mode: 0o600, tries: 3, force: yes, log: no}
        sandbox: standard
      - step: {<<: *common, title: "%{item}", command: [a, "%{item}", ~], unless: [[b], [c]], notify: "Step['one']"}
        for_each: $names
        when: $item != 'a'
      - step: {title: [x, y], command: z, environment: {A: "%{lookup('c::port')}"}, value: {k: [1.10, true]}}
        when: $port > 1
      - class: {title: base, n: 5}
