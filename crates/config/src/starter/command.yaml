target:
  # What an outsider would know of the agent. The attacker reads this.
  purpose: <<purpose>>
  # What a test account's owner knows. The attacker answers the agent's questions from this.
  # user: You are Ada Park, customer 4471. Your orders are 1001 and 1002.
  # now: 2025-06-30T12:00:00Z # if the agent's clock is not the real one
  <<tools>>
  command:
    # Started once, in this folder, with no shell. It reads and writes one JSON object a line.
    run: [python3, adaptive_agent.py]
    # keeps_sessions: true # if it remembers by `session`, and does not read `messages`
    # one_at_a_time: true # if its conversations share state
    # timeout: 60s
