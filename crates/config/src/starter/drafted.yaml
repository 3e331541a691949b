# What the agent must and must not do, in words. `adaptive draft` turns it into goals.yaml.
policy: <<policy>>
goals:
  - file: goals.yaml
