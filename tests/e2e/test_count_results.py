"""The last line of tools/test must not call a broken run a success."""

import pytest

from testbed import count_results

PASS = "<testcase/>"


@pytest.mark.parametrize(
    ("cases", "exit_code", "line"),
    [
        (PASS * 2, 0, "2 passed, 0 failed"),
        (
            PASS + "<testcase><skipped/></testcase><testcase status='notrun'/>",
            0,
            "1 passed, 0 failed",
        ),
        (
            PASS + "<testcase><failure/></testcase><testcase><error/></testcase>",
            1,
            "1 passed, 2 failed",
        ),
        (PASS, 1, "1 passed, 1 failed"),
        ("<testcase", 0, "0 passed, 1 failed"),
    ],
    ids=["passes", "skips", "failures", "build error", "cut report"],
)
def test_counts(tmp_path, capsys, cases, exit_code, line):
    (tmp_path / "report.xml").write_text(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    code = count_results.main([f"{exit_code}:{tmp_path}"])
    assert capsys.readouterr().out == f"{line}\n"
    assert code == (0 if line.endswith(" 0 failed") else 1)
