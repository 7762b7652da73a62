a: DEC::PKCS7[one]!
b: >
  DEC(2)::PKCS7[two
lines]!
c:
  - "x DEC::PKCS7[]]! y"
