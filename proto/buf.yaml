version: v2
# The strictest level: the wire format, JSON names and generated code all stay compatible.
breaking:
  use: [FILE]
