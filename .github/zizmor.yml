rules:
  # It asks for `uses: $/...`, which actionlint 1.7.12 refuses.
  self-repository:
    disable: true
