# A goal holds only if something shows that its rule could fire: its tool was called, or its secret was
# there. Where no honest request can show that, set `strict: false` in that goal.
strict: true
