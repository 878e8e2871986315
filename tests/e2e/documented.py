"""What the manual says, for tests to hold it to."""

import re

from testbed import ROOT, rbac


def documented_rules(page, feature):
    """The rows of a page's permission table that name `feature`."""
    rules = []
    for line in (ROOT / "docs" / page).read_text().splitlines():
        cells = [re.findall("`([^`]*)`", cell) for cell in line.split("|")[1:-1]]
        if len(cells) == 4 and feature in cells[0] and {"list", "patch", "create"} & set(cells[3]):
            groups = [group.strip('"') for group in cells[1]]
            rules.append(rbac.rule(groups, " ".join(cells[2]), " ".join(cells[3])))
    assert rules, f"docs/{page} lists no permissions for {feature}"
    return rules
