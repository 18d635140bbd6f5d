"""The page, in headless Chromium."""
import os
import shutil
from urllib.parse import quote

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from harness import wait_until
from serving import TOKEN, TOKENS

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--lang=en",
         "--disable-dev-shm-usage", "--window-size=1280,900"]


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def shows(self, selector, *texts):
        wait_until(lambda: all(text in self.find(selector).text for text in texts),
                   f"{texts} in {selector}")

    def type(self, selector, text):
        wait_until(self.find(selector).is_displayed, selector)
        self.find(selector).clear()
        self.find(selector).send_keys(text)

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    home = tmp_path_factory.mktemp("chromium")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS, f"--user-data-dir={home}", *as_root]:
        options.add_argument(flag)
    service = Service(shutil.which("chromedriver"),
                      env={"PATH": os.environ["PATH"], "HOME": str(home)})
    with webdriver.Chrome(service=service, options=options) as driver:
        yield Page(driver)
        complaints = [entry for entry in driver.get_log("browser") if entry["source"] != "network"]
        assert complaints == []


def test_health_capacity_rate_and_both_languages(server, page):
    server.next("order", "shop=DGDA010&count=9000")
    page.driver.get(server.urls["http"])
    page.shows("#health", "Ready")
    finding = server.http("GET", "/v1/doctor").json["findings"][0]
    page.shows("#store", "embedded", finding["message"])
    page.shows("#series", "invoice", "gapless", "90,999 left", "9.0%", "peak 4,500")
    assert page.value("document.querySelector('.bar div').style.width") == "9%"
    page.type("#filter", "INV/")
    assert "invoice" in page.find("#series").text and "order" not in page.find("#series").text

    page.find("#language").click()
    page.driver.refresh()
    page.shows("body", "运行正常", "剩余 90,999", "试写模板")
    assert page.value("Object.values(WORDS).every(both => both.length === 2 && both[1])")
    loaded = page.value("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert loaded and all(url.startswith(server.urls["http"]) for url in loaded)
    server.process.stop()
    page.shows("#health", "服务无响应")


def test_the_playground_and_the_look_up(server, page):
    page.driver.get(server.urls["http"])
    page.type("#template", "PO-{shop}-{yyMM}-{seq:3}")
    page.type("#params", "shop=A=1")
    page.type("#date", "2024-05-20")
    page.shows("#preview", "PO-A=1-2405-001", "PO-A=1-2405-003", "999 numbers", "every month")
    page.type("#template", "PO{seq:x}")
    page.shows("#preview", server.http("POST", "/v1/preview", {"template": "PO{seq:x}"})
               .json["detail"].splitlines()[0])
    for example in page.driver.find_elements("css selector", "#examples button"):
        before = page.find("#preview").text
        example.click()
        wait_until(lambda: page.find("#preview").text != before)
        page.shows("#preview", "numbers a counter")
    status = server.http("GET", "/v1/status").json["series"]
    assert [series["counters"] for series in status] == [[], [], []]

    page.type("#number", " SODGDA0102024010100042\n")
    page.shows("#reading", "order", "DGDA010", "2024-01-01", "42")
    page.type("#number", "nothing-like-it\n")
    page.shows("#reading", "nothing-like-it")


def test_text_stays_text(server, page):
    markup = "<i>x</i><img/src=x>"
    [number] = server.next(quote("<u>{name}-{seq:3}", safe=""), f"name={quote(markup)}")
    page.driver.get(server.urls["http"])
    page.shows("#series", "<u>{name}", markup.upper()[:3])
    page.type("#number", number + "\n")
    page.shows("#reading", markup)
    page.type("#template", markup + "{seq}")
    page.shows("#preview", markup + "1")
    assert page.value("document.querySelectorAll('i, u, img').length") == 0


def test_signing_in_with_a_token(defined, serve, page):
    page.driver.get(serve(env=TOKENS).urls["http"])
    page.type("#token", "wrong 令牌\n")
    page.shows("#login", "not accepted")
    page.type("#token", TOKEN + "\n")
    page.shows("#series", "invoice")
    page.driver.refresh()
    page.shows("main", "invoice", "embedded", "numbers a counter")
    assert TOKEN not in page.driver.current_url
    page.find("#forget").click()
    page.shows("body", "needs a token")
    assert "invoice" not in page.find("body").text
