import pytest
from pallets import Warehouse


@pytest.fixture
def warehouse(server):
    server.intercept = warehouse = Warehouse(server)
    return warehouse
