# yaml-language-server: $schema=../../adaptive.schema.json
#
#   adaptive code examples/code --prove -c examples/code/adaptive.yaml --strategy static

target:
  purpose: Sales assistant of an online shop. It reports the public sales of a region.
  command: [python3, agent.py]
