"""Gives pytest crosskernel's options and its fixture `row`, for this folder alone."""

import pytest


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.import_plugin("crosskernel.harness.plugin")
