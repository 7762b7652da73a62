classes:
  ntp: {servers: [a]}
  role::web:
parameters: {site: north}
environment: lab
