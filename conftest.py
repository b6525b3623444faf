pytest_plugins = ["crosskernel.harness.plugin"]
