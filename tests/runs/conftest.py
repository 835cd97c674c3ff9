import pytest
from scripts import settled


@pytest.fixture(autouse=True)
def script(server):
    server.script = settled()
