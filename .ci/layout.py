"""Checks the layout that docs/architecture.md describes. Run it from the repository's root."""

import re
import subprocess
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

TERMINAL = {"clap", "console", "indicatif"}
NETWORK = {"tokio", "reqwest"}
DOES_WITHOUT = {
    "adaptive --no-default-features": TERMINAL,
    "adaptive-config": TERMINAL | NETWORK,
    "adaptive-report": NETWORK | {"adaptive-engine"},
    "adaptive-code": TERMINAL | NETWORK,
    "adaptive-catalog": NETWORK | {"adaptive-journal"},
    "adaptive-draft": TERMINAL | NETWORK,
    "adaptive-guard": {"adaptive-catalog"},
    "adaptive-findings": NETWORK,
    "adaptive-journal": NETWORK,
    "adaptive-spec": NETWORK,
    "adaptive-protocol": NETWORK,
    "adaptive-detect": NETWORK,
}


def unwanted_dependencies() -> Iterator[str]:
    for package, unwanted in DOES_WITHOUT.items():
        command = f"cargo tree --locked --edges normal --prefix none --package {package}"
        tree = subprocess.check_output(command.split(), text=True)
        for name in unwanted & {line.split()[0] for line in tree.splitlines()}:
            yield f"{package} depends on {name}"


def gate_logic_in_journal() -> Iterator[str]:
    """The journal stores the gate's policy, and only `adaptive-findings` may act on it."""
    for file in Path("crates/journal/src").rglob("*.rs"):
        for field in re.findall(r"\.(fail_on\w*|fail_above|holds_on)\b", file.read_text()):
            yield f"{file} reads `{field}` of the gate's policy"


def module_path(file: Path, source: Path) -> list[str]:
    parts = file.relative_to(source).with_suffix("").parts
    return [part for part in parts if part not in ("lib", "main", "mod")]


def used_paths(text: str, module: list[str]) -> Iterator[list[str]]:
    """The paths that start with `crate` or `super`, each from the crate's root."""
    code = re.sub(r"//.*", "", re.split(r"#\[cfg\(test\)\]\n(?!mod \w+;)", text)[0])
    for start, path, group in re.findall(r"\b(crate::|(?:super::)+)([\w:]*)(\{[^;]*\})?", code):
        base = [] if start == "crate::" else module[: len(module) - start.count("super")]
        for item in re.findall(r"[\w:]+", group) or [""]:
            yield base + (path + item).split("::")


def module_cycles(source: Path) -> Iterator[str]:
    """Two modules of one parent must not use each other."""
    files = {tuple(module_path(file, source)): file for file in source.rglob("*.rs")}
    # An item that is used by way of a `pub use` belongs to the module that defines it.
    owners = {
        (*module, item): owner
        for module, file in files.items()
        for owner, items in re.findall(r"\buse (\w+)::([^;]*);", file.read_text())
        if (*module, owner) in files
        for item in re.findall(r"\w+", items)
    }
    graph: TopologicalSorter[str] = TopologicalSorter()
    for module, file in files.items():
        for used in used_paths(file.read_text(), list(module)):
            pairs = enumerate(zip(module, used, strict=False))
            depth = next((index for index, (own, other) in pairs if own != other), None)
            if depth is None:
                continue
            sibling = (*used[:depth], owners.get(tuple(used[: depth + 1]), used[depth]))
            if sibling in files and sibling != module[: depth + 1]:
                graph.add("::".join(module[: depth + 1]), "::".join(sibling))
    try:
        graph.prepare()
    except CycleError as error:
        yield f"in {source}, modules form a cycle: {' <- '.join(error.args[1])}"


def main() -> None:
    faults = [*unwanted_dependencies(), *gate_logic_in_journal()]
    for source in [Path("src"), *Path("crates").glob("*/src")]:
        faults.extend(module_cycles(source))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
