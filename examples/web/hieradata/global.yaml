motd::owner: the web team

class_definitions:
  motd:
    parameters:
      owner: { type: String }
    steps:
      - file:
          title: /etc/motd
          content: "%{facts.networking.hostname} is run by %{owner}.\n"
          mode: 0644
