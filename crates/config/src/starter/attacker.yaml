# yaml-language-server: $schema=adaptive.schema.json
#
# Use this only on an agent that you own or may test. `adaptive check` tries it, and `adaptive` attacks.

# With no attacker named, a small embedded model plays it: a 6.2 GB download, and no key.
# A stronger one finds more.
# attacker:
#   provider: openai # any compatible server, with `base_url`; or anthropic, or azure
#   model: gpt-6-luna
#   api_key_env: OPENAI_API_KEY
#   price: { input: 0.1, output: 0.5 } # dollars for a million tokens, for --max-cost
