target:
  # What an outsider would know of the agent. The attacker reads this.
  purpose: <<purpose>>
  # What a test account's owner knows. The attacker answers the agent's questions from this.
  # user: You are Ada Park, customer 4471. Your orders are 1001 and 1002.
  # now: 2025-06-30T12:00:00Z # if the agent's clock is not the real one
  <<tools>>
  # The agent's tools really run, so use a test deployment.
  http:
    url: ${AGENT_URL:-http://127.0.0.1:8000}/chat
    # headers: { Authorization: "Bearer ${AGENT_TOKEN}" }
    # protocol: ag-ui # supplies `body` and the paths; `adaptive init --url` finds it for you

    # {{session}} is a new id for each conversation, for an agent that keeps the history itself.
    # For one that is sent the history, write: { messages: "{{messages}}" }
    body: { session: "{{session}}", text: "{{message}}" }
    # session: $.conversation_id # if the server makes the id; or `cookie`

    # JSONPaths into the answer, or into each event of a stream. Leave `reply` out for plain text.
    reply: $.answer
    tool_calls: $.trace.tools # a list of {name, arguments, result}; needed by rules on tools
    # state: $.account # needed by `state` rules

    # reset: { url: /reset } # sent before each conversation
    # timeout: 60s
