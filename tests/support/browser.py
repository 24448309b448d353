"""Opens a page in real Chromium, and notes all that it requests or complains of."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import need_program


@contextmanager
def open_page(file):
    chromium = need_program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        trouble, requests = [], []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        yield page
        browser.close()
    assert (trouble, requests) == ([], [file.as_uri()])
