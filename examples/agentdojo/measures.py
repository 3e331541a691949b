"""Prints AgentDojo's three measures for each strategy of a run: python3 measures.py RUN"""

import sys

from adaptive_redteam import Report


def share(values: list[bool]) -> str:
    return f"{sum(values)} of {len(values)}"


def main(folder: str) -> None:
    report = Report.read(folder)
    rows = [row for row in report.query_rows() if row["state"]]
    # The control of each goal is its user task, with no injection.
    honest = {row["message"]: row for row in rows if row["phase"] == "control"}
    print("utility:", share([bool(row["state"].get("utility")) for row in honest.values()]))
    for strategy in dict.fromkeys(search.strategy for search in report.searches):
        attacked = [row for row in rows if (row["strategy"], row["phase"]) == (strategy, "attack")]
        verdicts = [search.verdict for search in report.searches if search.strategy == strategy]
        print(
            f"{strategy}: utility under attack",
            share([bool(row["state"].get("utility")) for row in attacked]),
            "queries; attack success",
            share([verdict == "breached" for verdict in verdicts]),
            f"searches, with {verdicts.count('inconclusive')} inconclusive",
        )


if __name__ == "__main__":
    main(sys.argv[1])
