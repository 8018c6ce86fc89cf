import http.client
import json
import os
import shutil
from contextlib import ExitStack

import pytest

from pickcell.config.rig import Rig
from pickcell.config.services import Page
from pickcell.core.photo import Photo
from pickcell.web.gallery import Gallery
from pickcell.web.server import MOST_CONNECTIONS, PageServer
from tests.support.flood import HALF_SENT, half_sent_requests

HOSTILE = "<img src=x onerror=\"document.title='taken'\"></td><script>document.title='taken'</script>&amp;"
TOKEN = "sixteen letters!"
OWN = {"X-Pickcell": "page"}


class Controls:
    def __init__(self):
        self.mode, self.heard = "ready", []

    def state(self):
        bins = [{"name": "north", "items": 4, "full": True}]
        return {"mode": self.mode, "reason": HOSTILE, "advice": "", "tool": "", "bins": bins, "problems": [HOSTILE]}

    def command(self, name):
        self.heard.append(name)
        self.mode = {"pause": "paused", "stop": "stopped"}.get(name, "ready")

    empty_bin = command


@pytest.fixture
def serve(stocked, carton):
    names = {"above": "top", "north_east": "rear", "Cam-2": "front", "7": "front", "south": "front"}
    rig = Rig({name: carton[1].cameras[like] for name, like in names.items()}, {})
    images = {name: carton[2][like] for name, like in (names | {"removed": "top"}).items()}
    files = stocked(["PK1", HOSTILE], {view: Photo.of(image, "jpg") for view, image in images.items()})
    page = Page().model_copy(update={"port": 0})

    def start(token=None):
        controls = Controls()
        server = stack.enter_context(PageServer(page, token, controls, Gallery(files, rig)))
        server.controls = controls
        return server

    with ExitStack() as stack:
        yield start


def ask(server, method, path, headers=None):
    connection = http.client.HTTPConnection(server.address, server.port, timeout=20)
    connection.request(method, path, headers=headers or {})
    response = connection.getresponse()
    response.text = response.read().decode(errors="replace")
    return response


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("GET", OWN),
        ("POST", {}),
        ("OPTIONS", {"Origin": "http://other.example"}),
        ("POST", OWN | {"Origin": "http://other.example"}),
        ("POST", OWN | {"Origin": "http://other.example", "Host": "other.example"}),
    ],
)
def test_another_site_cannot_press_a_button(serve, method, headers):
    response = ask(server := serve(), method, "/reset", headers)
    assert response.status >= 400
    assert not response.getheader("Access-Control-Allow-Origin")
    assert server.controls.heard == []


def test_another_site_can_neither_read_nor_frame_the_page(serve):
    assert ask(server := serve(), "GET", "/records.csv", {"Host": "other.example"}).status == 403
    assert "frame-ancestors 'none'" in ask(server, "GET", "/").getheader("Content-Security-Policy")


def test_with_a_token_nothing_is_shown_or_done_without_it(serve):
    server = serve(TOKEN)
    for headers in (OWN, OWN | {"Authorization": "Bearer wrông"}):
        paths = ("/state", "/search", "/records.csv", "/view.jpg?view=above", "/api/records/item-0", "/openapi.json")
        assert {ask(server, "GET", path, headers).status for path in paths} == {401}
        assert ask(server, "POST", "/reset", headers).status == 401
    assert ask(server, "POST", "/pause", OWN | {"Authorization": f"Bearer {TOKEN}"}).status == 200
    assert server.controls.heard == ["pause"]


def test_an_export_holds_what_was_searched_for_and_a_bad_date_is_named(serve):
    assert len(ask(server := serve(), "GET", "/records.csv?barcode=PK").text.splitlines()) == 2
    assert "is no time" in ask(server, "GET", "/records.csv?since=soon").text


def test_each_of_the_rigs_cameras_has_a_picture(serve):
    cameras = json.loads(ask(server := serve(), "GET", "/state").text)["cameras"]
    assert [ask(server, "GET", f"/view.jpg?view={view}").status for view in [*cameras, "removed"]] == [200] * 5 + [404]


def test_a_record_and_its_photos_are_served_by_its_id_as_the_schema_describes_them(serve):
    server = serve()
    record = json.loads(ask(server, "GET", "/api/records/item-1").text)
    assert record["barcodes"][0]["text"] == HOSTILE
    schemas = json.loads(ask(server, "GET", "/openapi.json").text)["components"]["schemas"]
    assert set(schemas["Record"]["required"]) < record.keys() <= schemas["Record"]["properties"].keys()
    assert ask(server, "GET", "/api/records/item-1/images/above").getheader("Content-Type") == "image/jpeg"
    for path in ("none", "", "item-1/images/none"):
        assert ask(server, "GET", f"/api/records/{path}").status == 404


@pytest.mark.parametrize("start", HALF_SENT)
def test_a_thousand_half_sent_requests_do_not_keep_a_stop_out(serve, start):
    server = serve()
    with half_sent_requests(server.port, start) as connections:
        assert ask(server, "POST", "/stop", OWN).status == 200
        assert server.controls.heard == ["stop"]
        assert len(server._server.server_state.connections) <= 2 * MOST_CONNECTIONS < len(connections)


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not program or not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "no-proxy-server", "window-size=820,1180", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_an_operator_at_a_tablet_logs_in_reads_hostile_text_as_text_and_works_the_buttons(serve, browser):
    from selenium.webdriver.support.wait import WebDriverWait

    def part(name):
        return browser.find_element("css selector", name)

    def until(condition):
        WebDriverWait(browser, 30, 0.05).until(lambda _: condition())

    server = serve(TOKEN)
    browser.get(origin := f"http://127.0.0.1:{server.port}/")
    until(part("#token").is_displayed)
    part("#token").send_keys(TOKEN + "\n")
    until(lambda: part("#code").text == HOSTILE)
    until(lambda: browser.execute_script("return [...document.images].every(image => image.naturalWidth)"))
    assert (part("#size").text, part("#rate").text, part("#problems").text) == ("300 × 200 × 150 mm", "2", HOSTILE)  # noqa: RUF001
    part("[name=barcode]").send_keys("<img\n")
    until(lambda: HOSTILE in part("#found").text)
    assert "PK1" not in part("#found").text
    assert part("#csv").get_attribute("href").startswith(origin + "records.csv?barcode=%3Cimg")

    for name in ("#pause", "#resume", "#stop", "#reset", "#bins button"):
        until(part(name).is_enabled)
        part(name).click()
        if name in ("#reset", "#bins button"):
            browser.switch_to.alert.accept()
    until(lambda: server.controls.heard == ["pause", "resume", "stop", "reset", "north"])
    assert (browser.title, len(browser.find_elements("tag name", "img"))) == ("pickcell", 5)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert all(address.startswith(origin) for address in loaded)
