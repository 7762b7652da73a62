web::sites: { localhost: {} }    # for a host whose own data names none

class_definitions:
  web:
    parameters:
      sites: { type: "Hash[String, Hash]" }
    include: [motd, accounts, web::common, nginx]
    steps:
      - nginx::website: { title: "%{item.0}", aliases: "%{= $item[1]['aliases'] }" }
        for_each: $sites

  web::answers:
    steps:
      - package: { title: curl }
      - exec:
          title: "ask %{item}"
          command: [curl, -fsS, --cacert, "/etc/nginx/tls/%{item}.pem", --connect-to, "::127.0.0.1:", "https://%{item}:8443/"]
          read_only: true
          timeout: 10
        for_each: keys(lookup('web::sites'))
