"""The service takes the host's time zone, and nothing from the project that it is started in."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.support.documents import repository
from tests.support.service import Service

ANOTHER_PROJECT = {
    "CELERY_BROKER_URL": "nonsense://",
    "CELERY_BROKER_WRITE_URL": "nonsense://",
    "CELERY_RESULT_BACKEND": "nonsense://",
    "CELERY_CONFIG_MODULE": "celeryconfig",
    "CELERY_LOADER": "nonsense",
    "DJANGO_SETTINGS_MODULE": "shop.settings",
}
ITS_MODULES = ("markdown", "yaml", "redis", "celeryconfig", "tasks", "gunicorn.conf")


def journal_stamp():
    return f"{datetime.now(ZoneInfo('Asia/Tokyo')):%Y-%m-%d-%H}"


def test_the_service_runs_in_tokyo_from_the_folder_of_another_django_project():
    service = Service(TZ="Asia/Tokyo", **ANOTHER_PROJECT)
    for name in ITS_MODULES:
        (service.folder / f"{name}.py").write_text(f"raise SystemExit('Imported their {name}.')")
    with service:
        shop = repository(service.folder / "shop")
        service.fleet("agent", "add", "first", "--runtime", "stand-in", "--worktree", shop)
        script = "date +%z > offset; exec fleet-stand-in"
        service.fleet("agent", "command", "first", "--", "sh", "-c", script)
        service.api.post("/agents/first/launch")
        assert (shop / "offset").read_text() == "+0900\n"

        send = service.api.post("/sends", {"agent": "first", "text": "hello"})
        created = datetime.fromisoformat(service.send_is(send, "delivered")["created_at"])
        assert created.utcoffset() == timedelta(0)
        assert abs(datetime.now(UTC) - created) < timedelta(hours=1)

        service.fleet("adepts", "init", cwd=shop)
        service.fleet("adepts", "found", "cart", "--summary", "The cart.", cwd=shop)
        workpad = service.fleet("adepts", "register", "docs/workpad", "--json", cwd=shop)
        before = journal_stamp()
        entry = {"topic": "cents", "text": "Rounded."}
        service.api.post(f"/workpads/{workpad['id']}/domains/cart/journal", entry)
        [written] = shop.rglob("*-cents.md")
        assert written.name.startswith((before, journal_stamp()))
        assert "Imported their" not in service.log()
        assert "Traceback" not in service.log()
