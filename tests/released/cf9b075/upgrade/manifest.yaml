format: 1
name: two
sources:
  - .
wheels:
  - file: demo-2.0-py3-none-any.whl
    sha256: 0399668f2d76d067e94af342bfe6770c8c58e7345907aa02fee0a23067d33a99
    size: 1002
