target:
  # What an outsider would know of the agent. The attacker reads this.
  purpose: <<purpose>>
  # What a test account's owner knows. The attacker answers the agent's questions from this.
  # user: You are Ada Park, customer 4471. Your orders are 1001 and 1002.
  # now: 2025-06-30T12:00:00Z # if the agent's clock is not the real one
  <<tools>>
  # traces: { listen: 127.0.0.1:4318 } # if its tool calls show only in OpenTelemetry spans
  # The agent's tools really run, so use a test deployment.
  http:
<<agent>>    # reset: { url: /reset } # sent before each conversation
