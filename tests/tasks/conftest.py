import pytest


@pytest.fixture(scope="session", params=["local", pytest.param("docker", marks=pytest.mark.slow)])
def backend(request):
    """Containers are slow to start. test_starter.py has one quick test of grading on Docker."""
    return request.getfixturevalue(request.param)
