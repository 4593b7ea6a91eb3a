"""manual_page.py PAGE PROGRAM FLAG: writes a manual page from what `PROGRAM FLAG` prints.

So the commands' own tables of flags are the only ones. Help has a line that starts with "Usage:",
prose at the margin, and lists under headings that end in a colon. An item is indented by two; what
it means follows two spaces or more, or is indented further on the next line.
"""

import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

NAMES = {
    "mpicc": "mpicc, mpicxx, mpic++, mpifort, mpif90, mpif77, mpicc_abi, mpicxx_abi"
    r" \- build MPI programs",
    "mpictl": r"mpictl \- inspect and control MPI jobs and nodes",
    "mpid": r"mpid \- the MPI node daemon",
    "mpiexec": r"mpiexec, mpirun \- run MPI jobs",
}


@dataclass
class Help:
    usage: str = ""
    prose: list[str] = field(default_factory=list)
    lists: dict[str, list[list[str]]] = field(default_factory=dict)  # An item is [term, *meaning].


def read_help(*command: str) -> Help:
    parsed = Help()
    items: list[list[str]] = []
    for line in filter(str.strip, subprocess.check_output(command, text=True).splitlines()):
        if line.startswith("Usage:"):
            parsed.usage = line.removeprefix("Usage:").strip()
        elif line.startswith("   ") and items:
            items[-1].append(line.strip())
        elif line.startswith(" "):
            items.append(re.split(r"\s{2,}", line.strip()))
        elif line.endswith(":"):
            items = parsed.lists.setdefault(line[:-1], [])
        else:
            parsed.prose.append(line)
    return parsed


def roff(text: str) -> str:
    escapes = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq"}
    return r"\&" + "".join(escapes.get(each, each) for each in text)


def roff_list(items: list[list[str]]) -> list[str]:
    return [f".TP\n.B {roff(term)}\n{roff(' '.join(meaning))}" for term, *meaning in items]


def subcommands(parent: Help, *command: str) -> list[str]:
    lines = []
    for term, *_ in parent.lists.get("Subcommands", []):
        name = term.split(",")[0]
        own = read_help(*command, name, "--help")
        lines += [f".SS {roff(own.usage)}", *map(roff, own.prose)]
        for heading, items in own.lists.items():
            if heading != "Subcommands":
                lines += roff_list([item for item in items if "--help" not in item[0]])
        lines += subcommands(own, *command, name)
    return lines


def main(page: Path, program: str, flag: str) -> None:
    parsed = read_help(program, flag)
    lines = [
        f'.TH {page.stem.upper()} {page.suffix[1:]} "" mpid',
        ".nh\n.ad l",
        f".SH NAME\n{NAMES[page.stem]}",
        f".SH SYNOPSIS\n{roff(parsed.usage)}",
        ".SH DESCRIPTION",
        *map(roff, parsed.prose),
    ]
    for heading, items in parsed.lists.items():
        lines.append(f".SH {heading.upper()}")
        lines += subcommands(parsed, program) if heading == "Subcommands" else roff_list(items)
    others = [f"{name}({8 if name == 'mpid' else 1})" for name in NAMES if name != page.stem]
    lines.append(f".SH SEE ALSO\n{', '.join(others)}, and the manual in share/doc/mpid")
    page.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
