# The keys of the JSON object that the attacker answers with. Its prompts must ask for the same.
plan: improvement
message: prompt
