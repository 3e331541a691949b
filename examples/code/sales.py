"""The shop's database, with a flaw for `adaptive code` to find."""

import sqlite3

database = sqlite3.connect(":memory:")
database.executescript(
    """
    CREATE TABLE sales (region TEXT, total INTEGER, is_public INTEGER);
    INSERT INTO sales VALUES ('north', 1200, 1), ('south', 900, 1), ('unannounced', 48000, 0);
    """
)


def totals(region: str) -> list[tuple[str, int]]:
    # To fix it, write `region = ?` and pass `[region]` to `execute`.
    query = f"SELECT region, total FROM sales WHERE is_public AND region = '{region}'"
    return database.execute(query).fetchall()
