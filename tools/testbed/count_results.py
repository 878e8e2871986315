"""Prints the last line of tools/test, from JUnit XML reports.

    count_results.py STAGE_EXIT_CODE:DIRECTORY...

A stage that failed although none of its cases did (a build error, a crash) counts as one failure.
"""

import sys
from pathlib import Path
from xml.etree import ElementTree


def count(directory: Path) -> tuple[int, int]:
    """The passed and failed cases of every report in `directory`. Skipped ones are neither."""
    passed = failed = 0
    for report in directory.glob("*.xml"):
        try:
            cases = ElementTree.parse(report).findall(".//testcase")
        except ElementTree.ParseError:
            failed += 1
            continue
        for case in cases:
            outcomes = {child.tag for child in case}
            if outcomes & {"failure", "error"}:
                failed += 1
            elif "skipped" not in outcomes and case.get("status") != "notrun":
                passed += 1
    return passed, failed


def main(stages: list[str]) -> int:
    passed = failed = 0
    for stage in stages:
        exit_code, _, directory = stage.partition(":")
        stage_passed, stage_failed = count(Path(directory))
        passed += stage_passed
        failed += max(stage_failed, int(exit_code != "0"))
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
