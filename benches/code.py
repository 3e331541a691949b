"""Times `adaptive code` on generated projects of growing size, and on any folders that are named.

cargo build --release && python3 benches/code.py [FOLDER ...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BINARY = os.environ.get("ADAPTIVE", "target/release/adaptive")
SIZES = [125_000, 250_000, 500_000, 1_000_000]

PYTHON_HELPER = """
def tidy_{n}(rows, limit=10):
    \"\"\"Keeps the rows that have a name.\"\"\"
    kept = []
    for row in rows[:limit]:
        if row.get("name") and row["price"] > {n}:
            kept.append({{"name": row["name"].strip(), "price": round(row["price"], 2)}})
    return kept
"""
PYTHON_TOOL = """import sqlite3
from agents import function_tool
from . import module_{previous} as previous

def run(statement):
    return sqlite3.connect("shop.db").execute(statement).fetchall()

@function_tool
def report_{n}(region: str, limit: int = 10):
    rows = previous.run(f"SELECT * FROM sales WHERE region = '{{region}}' LIMIT {{limit}}")
    return tidy_0(rows, limit)
"""
SCRIPT_HELPER = """
export function tidy{n}(rows: Row[], limit = 10): Row[] {{
  const kept: Row[] = [];
  for (const row of rows.slice(0, limit)) {{
    if (row.name && row.price > {n}) {{
      kept.push({{ name: row.name.trim(), price: Math.round(row.price) }});
    }}
  }}
  return kept;
}}
"""
SCRIPT_TOOL = """import {{ tool }} from "ai";
import {{ z }} from "zod";
import {{ load as loadPrevious }} from "./module_{previous}";

export const load = async (url: string) => (await fetch(url)).json();

export const browse{n} = tool({{
  inputSchema: z.object({{ url: z.string(), limit: z.number() }}),
  execute: async ({{ url, limit }}) => tidy0(await loadPrevious(url), limit),
}});
"""


def generate(folder: Path, lines: int) -> int:
    """Writes files of about 100 lines, each with one tool whose sink is in another file."""
    languages = [("py", PYTHON_TOOL, PYTHON_HELPER), ("ts", SCRIPT_TOOL, SCRIPT_HELPER)]
    files = 0
    while lines > 0:
        package = folder / f"package_{files}"
        package.mkdir()
        for extension, tool, helper in languages:
            for index in range(25):
                text = tool.format(n=files, previous=(index - 1) % 25)
                text += "".join(helper.format(n=n) for n in range(10))
                (package / f"module_{index}.{extension}").write_text(text)
                files, lines = files + 1, lines - text.count("\n")
    return files


def measure(name: str, folder: str) -> int:
    started = time.perf_counter()
    command = [BINARY, "code", folder, "--format", "json"]
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, _, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        report = json.load(output)
    tools, findings = len(report["tools"]), len(report["findings"])
    cost = f"{seconds:.1f} s | {usage.ru_maxrss / 1000:.0f} MB"
    print(f"| {name} | {report['lines']:,} | {tools:,} | {findings:,} | {cost} |")
    return findings


def main() -> None:
    print("| project | lines | tools | findings | time | memory |")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            planted = generate(Path(folder), size)
            if measure("generated", folder) != planted:
                sys.exit(f"the project has {planted} flaws")
    for folder in sys.argv[1:]:
        measure(folder, folder)


if __name__ == "__main__":
    main()
