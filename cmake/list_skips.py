"""Counts the cases in a folder of JUnit files, and names those that were skipped.

CTest runs this script last, because CTest reports a program as passed even if every case skipped.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree


def reason_of(skipped: ElementTree.Element) -> str:
    # GoogleTest puts FILE:LINE before the reason.
    return re.sub(r"^\S+:\d+\n", "", skipped.get("message", "")).strip() or "no reason given"


def summarize(folder: Path) -> str:
    total = 0
    skips: dict[str, list[str]] = defaultdict(list)
    for path in sorted(folder.glob("*.xml")):
        for case in ElementTree.parse(path).iter("testcase"):
            total += 1
            if (skipped := case.find("skipped")) is not None:
                skips[reason_of(skipped)].append(f"{case.get('classname')}.{case.get('name')}")
    count = sum(len(names) for names in skips.values())
    lines = [f"Cases: {total - count} ran, {count} skipped."]
    for reason, names in skips.items():
        lines.append(f"Skipped: {reason}")
        lines.extend(f"  {name}" for name in names)
    return "\n".join(lines)


if __name__ == "__main__":
    print(summarize(Path(sys.argv[1])))
