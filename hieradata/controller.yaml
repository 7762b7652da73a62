# What holds for hosts whose personality is `controller`.
agent::kube_apiserver::extra_args:
  event-ttl: 24h
agent::sysctl::settings:
  net.ipv4.ip_forward: 1
