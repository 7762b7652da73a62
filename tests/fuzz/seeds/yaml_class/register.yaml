type_definitions:
  note:
    parameters: { text: { type: String }, loud: { default: "%{= upcase($text)}" } }
    steps:
      - step: { title: "%{title}", command: [a, "%{loud}"] }
        when: $text != ''
class_definitions:
  c:
    steps:
      - step: { title: "%{item}", command: a, register: "r_%{item}" }
        for_each: [x, y]
      - step: { title: z, command: b, register: never }
        when: false
      - note: { title: n, text: "got %{registered.r_x.stdout} %{= $registered['r_y']['status'] + 1}" }
        when: $registered['never']['ran'] or $registered['r_x']['ran']
