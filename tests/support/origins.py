"""Indexes whose wheels say where they are from, for the tests of where a package may come from."""

from tests.support.channels import SimpleIndex
from tests.support.pipelines import pure_wheel


class LabelledIndex(SimpleIndex):
    """Set `label`, and `wheels` to a directory."""

    def offer(self, name, version="1.0", **more):
        files = {f"{name}/ORIGIN": f"{self.label} {version}"}
        return self.add(pure_wheel(self.wheels, name, version, files=files, **more))


def origins(env):
    """Like `{"acme": "private 1.0"}`."""
    return {path.parent.name: path.read_text() for path in env.site.glob("*/ORIGIN")}
