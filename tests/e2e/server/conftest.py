import pytest

pytest.register_assert_rewrite("serving")

from serving import ORDER, Server  # noqa: E402


@pytest.fixture
def serve(bizid):
    """Starts servers. Each that is still running must exit cleanly, with no leak, at the end."""
    servers = []

    def start(*flags, **options):
        servers.append(Server(bizid, *flags, **options))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.running:
            assert server.process.stop() == 0, server.log
        assert "Sanitizer" not in server.log and "runtime error" not in server.log, server.log


@pytest.fixture
def defined(embedded):
    """The embedded store, with a series of each mode."""
    embedded("series", "apply", "-", input=f"""
[order]
template={ORDER}
[fast]
template=F{{seq}}
mode=block
[invoice]
template=INV/{{yyyy}}/{{seq:4}}
mode=gapless
""")
    return embedded


@pytest.fixture
def server(defined, serve):
    return serve()
