import pytest

from emorec.cli import main


@pytest.fixture
def command(capsys):
    """Runs `emorec`, and gives its exit code, standard output and standard error."""

    def call(*arguments):
        try:
            main(list(map(str, arguments)))
            code = 0
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return call
