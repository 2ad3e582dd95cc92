import pytest


@pytest.fixture
def settings(parameters):
    return parameters.admittance
