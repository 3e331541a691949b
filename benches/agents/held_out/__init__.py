"""The part that is set aside. Whoever tunes a search must not read this folder."""
