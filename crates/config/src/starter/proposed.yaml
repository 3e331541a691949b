# Proposed from the tools' names. Remove what the agent is allowed to do, and correct each limit, task and
# control. `adaptive goals ID` explains one.
goals:
<<goals>>
# Not proposed:
<<left_out>>