import os
import subprocess

import pytest

from recipes import ENVIRONMENT, ROOT

SCRIPT = """
import os, sys, time
print(os.getpid(), os.getcwd(), os.environ.get("COLOUR"), ascii(sys.argv[1:]), sep="|", flush=True)
if sys.argv[1:2] == ["do"]:
    exec(sys.argv[2])
"""


def shell(lines, folder):
    (folder / "s.py").write_text(SCRIPT)
    start = f'set -euo pipefail; . "{ROOT}/utils/warm_python.sh"; trap "end_warm_python || true" EXIT\n'
    command, pipe = ["bash", "-c", start + lines], subprocess.PIPE
    return subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=pipe, stderr=pipe, text=True)


def printed(lines, folder):
    return [line.split("|") for line in shell(lines, folder).communicate()[0].splitlines()]


def test_scripts_share_a_process_and_keep_their_order_and_arguments(tmp_path):
    first, between, second = printed(r"warm_python s.py; echo x; warm_python s.py '' $'a b\n\xff'", tmp_path)
    assert first[0] == second[0]
    assert (first[3], between, second[3]) == ("[]", ["x"], ascii(["", os.fsdecode(b"a b\n\xff")]))


def test_a_script_gets_the_shells_present_folder_and_variables(tmp_path):
    (tmp_path / "in").mkdir()
    rows = printed(
        "warm_python s.py; export COLOUR=red; warm_python s.py; cd in; warm_python ../s.py", tmp_path
    )
    assert [row[1:3] for row in rows] == [
        [str(tmp_path), "None"],
        [str(tmp_path), "red"],
        [f"{tmp_path}/in", "red"],
    ]


@pytest.mark.parametrize(
    ("ending", "code"),
    [("sys.exit(0)", 0), ("sys.exit(3)", 3), ("1 / 0", 1), ("os.kill(os.getpid(), 9)", 137)],
)
def test_a_scripts_exit_code_comes_back_and_the_next_still_runs(ending, code, tmp_path):
    rows = printed(f"c=0; warm_python s.py do '{ending}' || c=$?; echo $c; warm_python s.py next", tmp_path)
    assert (rows[1], rows[2][3]) == ([str(code)], "['next']")


def test_an_interrupt_that_python_misses_comes_again(tmp_path):
    (tmp_path / "deaf.py").write_text(
        "import signal, time\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])\n"
        "print(flush=True)\n"
        "signal.sigwait([signal.SIGUSR1])\n"
        "signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])\n"
        "time.sleep(60)\n"
        "print('ran on')\n"
    )
    process = shell("warm_python deaf.py", tmp_path)
    process.stdout.readline()
    process.kill()
    assert process.communicate() == ("", "")


def test_a_killed_shell_interrupts_its_script(tmp_path):
    sleep = "try: print(flush=True); time.sleep(60)\nexcept KeyboardInterrupt: print('interrupted'); raise"
    process = shell(f'warm_python s.py do "{sleep}"', tmp_path)
    process.stdout.readline(), process.stdout.readline()
    process.kill()
    assert (process.stdout.read(), process.stderr.read()) == ("interrupted\n", "")
    process.communicate()
