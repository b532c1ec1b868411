import shutil
import signal

import pytest

from tests.support import SAMPLES, stack, until
from tests.support.documents import commit
from tests.support.service import Service


def is_there(service):
    checks = service.api.get("/doctor")["items"]
    return any(check["ok"] and "worker on far" in check.values() for check in checks)


def start_far_worker(service):
    service.start("worker-far", FLEET_HOST="far", FLEET_HOME=str(service.folder / "far"))
    until(lambda: is_there(service), 60, service.log)


@pytest.fixture
def two_hosts():
    """They share PostgreSQL and Redis, and each has a FLEET_HOME of its own."""
    if not stack.postgres_folder():
        pytest.skip(f"PostgreSQL or Redis is missing: {stack.INSTALL}")
    with stack.servers(syncs=False) as (database, broker):
        shared = {"DATABASE_URL": database.url, "REDIS_URL": broker.url}
        with Service(up=False, **shared) as service:
            start_far_worker(service)
            yield service


@pytest.mark.nightly
def test_only_the_worker_of_a_second_host_reads_and_writes_its_workpad(repo, two_hosts):
    service = two_hosts
    pad = shutil.copytree(SAMPLES / "workpad", repo.parent / "tickets")
    far = {"FLEET_HOST": "far", "FLEET_TOKEN": service.token}
    workpad = service.fleet("adepts", "register", pad, "--json", cwd=repo, **far)
    base = f"/workpads/{workpad['id']}"
    assert str(pad) in (service.folder / "far/workpads.json").read_text()
    assert not (service.home / "workpads.json").exists()

    service.api.post(f"{base}/domains", {"slug": "cart", "summary": "Carts.", "covers": ["*.py"]})
    cart = f"{base}/domains/cart"
    version = service.api.get(cart)["handoff"]["version"]
    service.api.post(f"{cart}/handoff", {"text": "Checked.", "version": version, "verified": True})
    commit(repo, "tax.py")
    assert service.api.get(cart)["drift"]["files"] == ["tax.py"]

    # The near worker could reach these files, and must not.
    service.stop("worker-far", signal.SIGTERM)
    commit(repo, "refund.py")
    remembered = service.api.get(cart)
    assert (remembered["fresh"], remembered["drift"]["files"]) == (False, ["tax.py"])
    refusal = service.refusal(f"{cart}/journal", {"topic": "refused", "text": "Too late."})
    assert "No worker on far" in refusal.detail

    start_far_worker(service)
    service.api.post(f"{cart}/journal", {"topic": "back", "text": "Here again."})
    [entry] = service.api.get(cart)["journal"]
    assert entry.endswith("-back.md")
