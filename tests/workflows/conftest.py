from tests.support.hub import hub

__all__ = ["hub"]
