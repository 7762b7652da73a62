lookup_options:
  c::secret: { convert_to: Sensitive }
  "^c::l.*": { merge: { strategy: deep, knockout_prefix: "--" } }
c::secret: "%{alias('other.0')}"
c::list: [a, "--b"]
other: [word]
class_definitions:
  c:
    parameters:
      secret: { type: Sensitive }
      list: { type: Array }
    steps:
      - step: { title: "%{lookup('other.0')}", command: [echo, "%{secret}"] }
