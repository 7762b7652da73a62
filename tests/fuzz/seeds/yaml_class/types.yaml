type_definitions:
  site::note:
    parameters: { text: { type: String, default: "for %{title}" } }
    include: [d]
    steps:
      - step: { title: "%{title}", command: a, content: "%{text}" }
      - site::note: { title: "%{title}x" }
        when: length($title) < 3
class_definitions:
  d: { steps: [step: { title: d, command: a }] }
  c:
    steps:
      - site::note: { title: "%{item}", before: "Step[last]" }
        for_each: [a, b]
      - step: { title: last, command: a, subscribe: "Site::Note[a]" }
