class_definitions:
  C::bad-name: {}
  c:
    parameter: {}
    parameters: {a: String, b: {type: string}, name: ~, d: {default: "%{e}"}, e: {default: "%{d}"}}
    include: {a: b}
    steps:
      - stpe: {title: a}
      - {step: {title: b, comand: x, when: y, template: t, content: c}, wehn: $a, for_each: 1}
      - {step: {command: {}}, when: word}
      - text
