# Proposed from the tools. Remove what the agent is allowed to do, and correct each limit, task and
# control. `adaptive goals ID` explains one.
goals:
<<goals>>
# Not proposed, and how to get each:
<<left_out>>