class_definitions:
  c:
    parameters:
      text: { default: "%{= $ports.map |$p| { \"<${p}>\" }.join(',')}" }
      ports: { default: [80, 443] }
    steps:
      - step:
          title: '%{= {''}'' => 1}[''}''] + 1}'
          command: [a, "%{= $text ? { '' => 0, default => 1 }} %{text}"]
          mode: "%{= '0640'}"
          content: &c |
            é %{= [1,
              2]}
