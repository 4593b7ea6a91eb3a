"""totals.py REPORTS TEST_STATUS LINT_STATUS: adds up the JUnit reports in a folder.

Prints "N passed, N failed", and exits with 1 if anything failed.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags or case.get("status") == "notrun" else "passed"


def main(reports: str, test_status: str, lint_status: str) -> int:
    totals = Counter(
        outcome(case)
        for report in Path(reports).rglob("*.xml")
        for case in ElementTree.parse(report).iter("testcase")
    )
    # A build that breaks leaves no report, and counts as one failure. So does lint.
    failed = max(totals["failed"], test_status != "0") + (lint_status != "0")
    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {failed} failed{skipped}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
