"""The runbook's smallest ACL is enough, on every layout."""
import re

import pytest
from command import ROOT
from harness import Cluster, Replicated

RUNBOOK = (ROOT / "docs" / "runbook.md").read_text()
ACL = re.search(r"^ACL SETUSER .*", RUNBOOK, re.MULTILINE)[0].split()
FOR_A_CLUSTER = re.search(r"A Cluster also needs `(.*?)`", RUNBOOK)[1].split()


@pytest.mark.parametrize("layout, settings", [
    (Replicated, {}), (Replicated, {"appendonly": "yes", "appendfsync": "no"}),
    (Cluster, {"appendonly": "yes", "appendfsync": "always"})])
def test_the_smallest_acl_is_enough(bizid, tmp_path, layout, settings):
    with layout(tmp_path, settings) as servers:
        for node in servers.nodes:
            node.call(*ACL, *(FOR_A_CLUSTER if layout is Cluster else []))
        bizid.env["BIZID_STORE"] = servers.url.replace("://", "://bizid:PASSWORD@")
        bizid("init")
        assert bizid("next", "N{yyyy}{seq:5}", "--date=2024-01-01", "--key=k") == ["N202400001"]
        bizid("adopt", "N{yyyy}{seq:5}", "N202400417")
        bizid("recover", "--skip", 1)
        bizid("status")
        assert "denies" not in " ".join(bizid("doctor"))
        assert [node.call("ACL", "LOG") for node in servers.nodes] == [[]] * len(servers.nodes)
